package report

import (
	"fmt"
	"strings"

	"wireproof/internal/event"
	"wireproof/internal/phrase"
	"wireproof/report/diffview"
)

const maxTextFindings = 5

// place says where in the run a mismatch lies: its connection, frame and offset.
func place(m *event.Mismatch) string {
	connection := fmt.Sprintf("connection %d", m.Connection)
	if m.Connection == 0 {
		connection = "control connection"
	}
	if m.Datagram {
		return fmt.Sprintf("flow %d, datagram %d", m.Connection, m.Frame)
	}
	if m.TLSError != "" {
		return connection
	}
	frame := fmt.Sprintf("frame %d", m.Frame)
	if m.Frames > 1 {
		frame += " and the next " + phrase.Grouped(m.Frames-1)
	}
	return joined(connection, frame, known("retry %d", m.Attempt), fmt.Sprintf("stream offset %d", m.StreamOffset))
}

// mismatchFacts lists all but the pair and the findings.
func mismatchFacts(m *event.Mismatch) []Row {
	rows := []Row{{"where", place(m)}, {"packet", checksumEffect(m)}}
	if !m.Time.IsZero() {
		rows = append(rows, Row{"when", utc(m.Time)})
	}
	if m.ChecksumRead != 0 || m.ChecksumCalculated != 0 {
		rows = append(rows, Row{"checksum", fmt.Sprintf("%sread %s, calculated %s",
			known("%s ", m.Checksum), m.ChecksumRead, m.ChecksumCalculated)})
	}
	if m.Changed != "" {
		rows = append(rows, Row{"halves", m.Changed.Clause() + "; the original is " + m.Original.Clause()})
	}
	rows = append(rows,
		Row{"traffic", joined(known("pattern %s", m.Pattern), known("shape %s", m.Shape), known("seed %s", m.Seed))},
		Row{"injected", known("%s, by wireproof itself", m.Injected)})
	if m.Dump != nil {
		rows = append(rows, Row{"dump", strings.ReplaceAll(*m.Dump, " ", nbsp)})
	}
	rows = append(rows, captureRows(m)...)
	for _, note := range m.Notes {
		rows = append(rows, Row{"note", note})
	}
	return rows
}

func findingLines(m *event.Mismatch) []string {
	var lines []string
	if m.Rule != nil {
		lines = append(lines, "rule: "+m.Rule.Text)
	}
	for _, f := range m.OwnFindings() {
		text := f.Text
		if text == "" {
			text = fmt.Sprintf("%s at %#x", phrase.Counted(f.Length, "byte"), f.Offset)
		}
		if f.Region != "" && f.Region != event.RegionPayload {
			text += " (region: " + string(f.Region) + ")"
		}
		lines = append(lines, string(f.Kind)+": "+text)
	}
	return lines
}

func (p *printer) mismatch(m *event.Mismatch) {
	p.gap()
	p.wrap("", red, "mismatch: "+pairText(m.Sender, m.Receiver))
	var rows []Row
	findings, more := some(findingLines(m), maxTextFindings)
	for _, finding := range findings {
		rows = append(rows, Row{"found", finding})
	}
	if more > 0 {
		rows = append(rows, Row{"found", "and " + phrase.Grouped(more) + " more"})
	}
	p.rows(append(rows, mismatchFacts(m)...))
}

// evidence adds the clues and the hex to a mismatch.
func (p *printer) evidence(m *event.Mismatch) {
	p.mismatch(m)
	view := diffview.Text{Width: p.width(), Color: p.style.Color}
	p.gap()
	view.Clues(&p.text, &m.Diagnosis)
	p.gap()
	view.Hex(&p.text, &m.Diagnosis)
}

func (p *printer) briefMismatch(m *event.Mismatch) {
	text := pairText(m.Sender, m.Receiver) + ", " + place(m)
	if m.Rule != nil {
		text += ": " + string(m.Rule.Kind)
	} else if len(m.Findings) > 0 {
		text += ": " + string(m.Findings[0].Kind)
	}
	p.wrap("mismatch: ", plain, text)
}
