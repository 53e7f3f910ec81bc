package report

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"wireproof/internal/hint"
	"wireproof/report/diffview"
	"wireproof/report/doc"
	"wireproof/report/ledger"
)

// Format is a way to write a report. It is a pflag.Value.
type Format string

// The formats.
const (
	FormatText  Format = "text"
	FormatJSON  Format = "json"
	FormatJUnit Format = "junit"
	FormatHTML  Format = "html"
)

// Set implements pflag.Value.
func (f *Format) Set(text string) error {
	switch format := Format(strings.ToLower(text)); format {
	case FormatText, FormatJSON, FormatJUnit, FormatHTML:
		*f = format
		return nil
	}
	return errors.New("want text, json, junit or html")
}

func (f Format) String() string { return string(f) }

// Type implements pflag.Value.
func (Format) Type() string { return "format" }

// FormatOf returns the format that a file's extension stands for.
func FormatOf(path string) (Format, error) {
	switch strings.ToLower(filepath.Ext(path)) {
	case ".txt", ".text":
		return FormatText, nil
	case ".json", ".jsonl":
		return FormatJSON, nil
	case ".xml", ".junit":
		return FormatJUnit, nil
	case ".html", ".htm":
		return FormatHTML, nil
	}
	return "", hint.With(fmt.Errorf("the extension of %q names no format", path),
		"end it in .html, .xml (JUnit), .json or .txt")
}

// Private says whether the format holds as much as a log does, so that only its owner should read the file.
func (f Format) Private() bool { return f == FormatText || f == FormatJSON }

// Style says what the place that text goes to can show.
type Style = doc.Style

// Options say how to write a report.
type Options struct {
	Format Format
	Style  Style
	// ShowForeign keeps the bytes that are not wireproof's own.
	ShowForeign bool
}

// Write renders r.
func Write(w io.Writer, r *ledger.Report, options Options) error {
	if !options.ShowForeign {
		r = r.WithEvidence(diffview.Redact)
	}
	var err error
	buffered := bufio.NewWriter(w)
	switch options.Format {
	case FormatJSON:
		err = WriteJSON(buffered, r)
	case FormatJUnit:
		err = writeJUnit(buffered, r)
	case FormatHTML:
		err = doc.HTML(buffered, "wireproof report: "+string(r.Verdict), pageView(r)...)
	default:
		_, err = buffered.WriteString(doc.Text(options.Style, textView(r)...))
	}
	return cmp.Or(err, buffered.Flush())
}
