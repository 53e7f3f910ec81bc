package report

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"wireproof/internal/event"
	"wireproof/internal/hint"
	"wireproof/report/archive"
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
	FormatZip   Format = "zip"
)

// Set implements pflag.Value.
func (f *Format) Set(text string) error {
	switch format := Format(strings.ToLower(text)); format {
	case FormatText, FormatJSON, FormatJUnit, FormatHTML, FormatZip:
		*f = format
		return nil
	}
	return errors.New("want text, json, junit, html or zip")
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
	case ".zip":
		return FormatZip, nil
	}
	return "", hint.With(fmt.Errorf("the extension of %q names no format", path),
		"end it in .html, .zip, .xml (JUnit), .json or .txt")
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

// Writer writes one report. As an event.Sink it takes the report's events first, one at a time, which
// only a zip has use for.
type Writer struct {
	to      io.Writer
	options Options
	archive *archive.Archive
}

// NewWriter writes nothing yet.
func NewWriter(to io.Writer, options Options) *Writer {
	w := &Writer{to: to, options: options}
	if options.Format == FormatZip {
		w.archive = archive.New(to, WriteJSON, options.ShowForeign)
	}
	return w
}

// Emit implements event.Sink.
func (w *Writer) Emit(e event.Event) {
	if w.archive != nil {
		w.archive.Emit(e)
	}
}

// Finish writes r. Inputs are the files that its events were read from, if any.
func (w *Writer) Finish(r *ledger.Report, inputs []string) error {
	if w.archive == nil {
		return Write(w.to, r, w.options)
	}
	options := Options{Format: FormatHTML, ShowForeign: w.options.ShowForeign}
	return w.archive.Close(func(page io.Writer) error { return Write(page, r, options) }, inputs)
}

// Write renders r as one document, which a zip is not.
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
		title, blocks := pageView(r)
		err = doc.HTML(buffered, title+" (wireproof)", blocks...)
	default:
		_, err = buffered.WriteString(doc.Text(options.Style, textView(r)...))
	}
	return cmp.Or(err, buffered.Flush())
}
