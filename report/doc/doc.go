// Package doc lays out a document, which is a list of blocks, as text or as an HTML page.
//
// Blocks hold text as it came, a peer's included: both renderers make it printable. A block with no
// content renders as nothing, so a view need not leave it out.
package doc

import (
	"html/template"
	"io"
	"slices"
	"strings"
)

// Block is one part of a document.
type Block interface {
	text(*printer)
	html(*page)
}

// Tone is the emphasis of some text: a colour in a terminal, and a class on a page.
type Tone string

// The tones.
const (
	Plain    Tone = ""
	Strong   Tone = "strong"
	Quiet    Tone = "quiet"
	Good     Tone = "good"
	Doubtful Tone = "doubtful"
	Bad      Tone = "bad"
	Marked   Tone = "marked"
)

// Span is text in one tone.
type Span struct {
	Text string
	Tone Tone
}

// Title opens a document. Only a page shows its Caption.
type Title struct {
	Text, Caption string
	Tone          Tone
}

// Heading opens a part of a document.
type Heading string

// Section is blocks under a title. A page folds it away unless it is Open.
type Section struct {
	Title  Span
	Open   bool
	Blocks []Block
}

// Gap is a blank line in text. A page spaces its blocks by itself.
type Gap struct{}

// Paragraph is wrapped prose.
type Paragraph Span

// Quote is text to copy elsewhere. ID names it on a page.
type Quote struct {
	ID, Caption string
	// Paragraphs have one line or more each. An empty one is left out.
	Paragraphs [][]string
}

// Command is a shell line. It is never wrapped, so that it can be pasted.
type Command string

// List is items with bullets or numbers.
type List struct {
	Items    []string
	Tone     Tone
	Numbered bool
}

// Fields are labelled values. An empty value is left out, and a label that repeats is written once.
type Fields []Field

// Field is one of Fields.
type Field struct{ Label, Value string }

// Table is rows of cells, under a row of column names.
type Table struct {
	Columns []Column
	Rows    []Row
}

// Column names a table's column. Right aligns it as numbers are.
type Column struct {
	Name  string
	Right bool
}

// Row has at most one cell for each column, and may have a Note that is too long for a cell.
type Row struct {
	Cells []Span
	Note  string
}

// Figure is a picture, which each renderer draws in its own way. Without Text, only a page shows it.
type Figure struct {
	Text []Block
	// HTML writes markup that it has escaped itself, and CSS styles that.
	HTML func(io.Writer) error
	CSS  template.CSS
}

// Drawing is a figure's text where no other block suits: lines of spans, to fit a style.
type Drawing func(Style) [][]Span

// noBreak prints as a plain space.
const noBreak = "\u00a0"

// Unbroken keeps text, such as a number and its unit, on one line.
func Unbroken(text string) string { return strings.ReplaceAll(text, " ", noBreak) }

// shown returns the fields that have a value, each with its label unless the one before has the same.
func (all Fields) shown() (fields Fields) {
	previous := ""
	for _, field := range all {
		if field.Value == "" {
			continue
		}
		if field.Label == previous {
			field.Label = ""
		} else {
			previous = field.Label
		}
		fields = append(fields, field)
	}
	return fields
}

func (q Quote) shown() Quote {
	q.Paragraphs = slices.DeleteFunc(slices.Clone(q.Paragraphs), func(lines []string) bool {
		return strings.Join(lines, "") == ""
	})
	return q
}
