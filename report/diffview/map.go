package diffview

import (
	"fmt"
	"math"

	"wireproof/internal/event"
	"wireproof/internal/phrase"
)

const (
	// The map's bars are mapWidth units wide, and no mark is thinner than minMark.
	mapWidth = 1000.0
	minMark  = 4.0
	mapMarks = 500
	// A close-up follows the map if it magnifies at least this much.
	minZoom = 8
)

// damageMap draws both halves as bars, with a ribbon from each finding's old place to its new one.
type damageMap struct {
	Original, Changed bar
	Ribbons           []ribbon
}

type bar struct {
	Label, End string
	Width      float64
}

type ribbon struct {
	Mark          mark
	Title, Anchor string
	Old, New      extent
}

// extent is a stretch of a bar. It is empty where bytes are only missing.
type extent struct {
	Left, Width float64
	Empty       bool
}

// Path is the ribbon's outline, in SVG.
func (r ribbon) Path() string {
	return fmt.Sprintf("M%[1]g 20C%[1]g 55 %[2]g 45 %[2]g 80H%[3]g C%[3]g 45 %[4]g 55 %[4]g 20Z",
		r.Old.Left, r.New.Left, tenths(r.New.Left+r.New.Width), tenths(r.Old.Left+r.Old.Width))
}

func tenths(x float64) float64 { return math.Round(x*10) / 10 }

// mapsOf returns the map of the whole, and a close-up if the damage is a small part of it.
func mapsOf(d *event.Diagnosis, anchors map[int]string) []damageMap {
	if len(d.Findings) == 0 {
		return nil
	}
	size := max(d.OriginalBytes, d.ChangedBytes, 1)
	whole := mapOf(d, anchors, d.Start, d.Start+size)
	whole.Original.Label, whole.Original.End = "original", phrase.Counted(d.OriginalBytes, "byte")
	whole.Changed.Label, whole.Changed.End = "changed", phrase.Counted(d.ChangedBytes, "byte")

	from, to := d.Start+size, d.Start
	for _, f := range d.Findings {
		from = min(from, f.Offset, f.ChangedOffset)
		to = max(to, f.Offset+f.Length, f.ChangedOffset+f.ChangedLength)
	}
	margin := (to - from) / 8
	from, to = max(d.Start, from-margin), min(d.Start+size, to+margin)
	if margin <= 0 || (to-from)*minZoom > size {
		return []damageMap{whole}
	}
	near := mapOf(d, anchors, from, to)
	near.Original.Label = fmt.Sprintf("close-up of the original, from %#x", from)
	near.Original.End = fmt.Sprintf("to %#x", to)
	near.Changed.Label = "changed"
	return []damageMap{whole, near}
}

func mapOf(d *event.Diagnosis, anchors map[int]string, from, to int64) (m damageMap) {
	scale := mapWidth / float64(max(to-from, 1))
	place := func(offset, length int64) extent {
		width := min(max(float64(length)*scale, minMark), mapWidth)
		return extent{tenths(max(0, min(float64(offset-from)*scale, mapWidth-width))), tenths(width), length == 0}
	}
	m.Original.Width = place(from, d.Start+d.OriginalBytes-from).Width
	m.Changed.Width = place(from, d.Start+d.ChangedBytes-from).Width
	for i, f := range d.Findings[:min(len(d.Findings), mapMarks)] {
		r := ribbon{Mark: markOf(f.Kind), Title: f.Text, Anchor: anchors[i+1]}
		r.Old, r.New = place(f.Offset, f.Length), place(f.ChangedOffset, f.ChangedLength)
		if r.Mark == markGained {
			r.Old = place(f.Offset, 0)
		}
		m.Ribbons = append(m.Ribbons, r)
		if f.Kind == event.Swapped {
			r.Old, r.New = place(f.Offset+f.Distance, f.Length), place(f.ChangedOffset-f.Distance, f.Length)
			m.Ribbons = append(m.Ribbons, r)
		}
	}
	return m
}
