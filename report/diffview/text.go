package diffview

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode/utf8"

	"wireproof/internal/event"
	"wireproof/internal/printable"
)

// Text renders for a terminal or a log. The caller watches the writer for errors.
type Text struct {
	// Width is the number of columns; lines of hex need 72.
	Width int
	Color bool
}

// section puts a blank line before what write writes, if anything.
func section(w io.Writer, write func(io.Writer)) {
	var text strings.Builder
	write(&text)
	if text.Len() > 0 {
		fmt.Fprint(w, "\n", text.String())
	}
}

// Findings writes the rule, if there is one, and a sentence for each other finding, numbered if there are several.
func (t Text) Findings(w io.Writer, d *event.Diagnosis) {
	own := ownFindings(d)
	if d.Rule != nil {
		t.paragraph(w, "", d.Rule.Text, bold)
		t.paragraph(w, "", ruleScope(len(own)), "")
	}
	shown := min(len(own), listed)
	for i, index := range own[:shown] {
		label := ""
		if len(own) > 1 {
			label = fmt.Sprintf("%*d. ", len(strconv.Itoa(shown)), i+1)
		}
		t.paragraph(w, label, findingText(d.Findings[index]), bold)
	}
	if more := len(own) - shown; more > 0 {
		t.paragraph(w, "", fmt.Sprintf("and %d more, which --json lists", more), "")
	}
}

// Clues writes the clues as a list.
func (t Text) Clues(w io.Writer, d *event.Diagnosis) {
	for _, clue := range d.Clues {
		t.paragraph(w, "- ", clueText(d, clue), "")
	}
}

// paragraph wraps text to the width, hanging under a label.
func (t Text) paragraph(w io.Writer, label, text, colour string) {
	room := max(t.Width-len(label), 20)
	text = printable.Line(text)
	for text != "" {
		line := text
		if utf8.RuneCountInString(text) > room {
			line = string([]rune(text[:min(len(text), 4*(room+1))])[:room])
			if space := strings.LastIndexByte(text[:len(line)+1], ' '); space > 0 {
				line = text[:space]
			}
		}
		fmt.Fprintln(w, label+t.paint(colour, line))
		text, label = strings.TrimLeft(text[len(line):], " "), strings.Repeat(" ", len(label))
	}
}

// The parameters of the terminal's colour sequence.
const (
	bold  = "1"
	faint = "2"
)

func (m mark) colour() string {
	switch m {
	case markMoved:
		return "1;7;36"
	case markChanged:
		return "1;33"
	case markLost:
		return "1;31"
	case markGained:
		return "1;32"
	}
	return ""
}

func (t Text) paint(colour, text string) string {
	if !t.Color || colour == "" {
		return text
	}
	return "\x1b[" + colour + "m" + text + "\x1b[0m"
}
