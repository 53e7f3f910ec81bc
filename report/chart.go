package report

import (
	"fmt"
	"io"
	"math"
	"strings"
	"time"

	"wireproof/internal/facts"
	"wireproof/internal/phrase"
	"wireproof/report/doc"
	"wireproof/report/ledger"
)

// The plot's size in pixels.
const (
	plotWidth  = 1000.0
	plotHeight = 180.0
)

// chart is throughput over time, with the mismatches marked.
type chart struct {
	Width, Height float64
	// Area is an SVG path.
	Area         string
	Rates, Times []tick
	Marks        []tick
}

type tick struct {
	At   float64
	Text string
}

// chartView has no text, so only a page shows it.
func chartView(r *ledger.Report) []doc.Block {
	from, to := extent(r)
	if len(r.Throughput) == 0 || !to.After(from) {
		return nil
	}
	draw := func(w io.Writer) error { return figures().ExecuteTemplate(w, "chart", newChart(r, from, to)) }
	return []doc.Block{doc.Figure{HTML: draw, CSS: figuresCSS}}
}

func newChart(r *ledger.Report, from, to time.Time) *chart {
	x := func(t time.Time) float64 { return plotWidth * t.Sub(from).Seconds() / to.Sub(from).Seconds() }
	c := &chart{Width: plotWidth, Height: plotHeight}
	peak := 1.0
	for _, s := range r.Throughput {
		peak = max(peak, bitsPerSecond(s))
	}
	step := roundStep(peak / 4)
	steps := math.Ceil(peak / step)
	y := func(rate float64) float64 { return plotHeight * (1 - rate/(steps*step)) }
	for i := range int(steps) + 1 {
		c.Rates = append(c.Rates, tick{y(float64(i) * step), phrase.Bitrate(float64(i) * step)})
	}
	c.Area = area(r.Throughput, x, y)
	for _, t := range timeTicks(from, to) {
		c.Times = append(c.Times, tick{x(t), t.Format(tickLayout(to.Sub(from)))})
	}
	for _, s := range r.Damage {
		text := phrase.Counted(int64(s.Amount), "mismatch") + " at " + facts.Time(s.From)
		c.Marks = append(c.Marks, tick{x(s.From), text})
	}
	return c
}

func bitsPerSecond(s ledger.Sample) float64 {
	return max(0, 8*s.Amount/max(s.To.Sub(s.From).Seconds(), 1e-9))
}

// area draws steps, and drops to zero wherever nothing ran.
func area(samples []ledger.Sample, x func(time.Time) float64, y func(float64) float64) string {
	var path strings.Builder
	right := math.Inf(-1)
	for _, s := range samples {
		if left := x(s.From); left-right > plotWidth/200 {
			if path.Len() > 0 {
				fmt.Fprintf(&path, "V%.1fZ", plotHeight)
			}
			fmt.Fprintf(&path, "M%.1f %.1f", left, plotHeight)
		}
		right = x(s.To)
		fmt.Fprintf(&path, "V%.1fH%.1f", y(bitsPerSecond(s)), right)
	}
	return fmt.Sprintf("%sV%.1fZ", &path, plotHeight)
}

// roundStep returns the least of 1, 2 or 5 times a power of ten that reaches n.
func roundStep(n float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(n)))
	for _, factor := range []float64{1, 2, 5} {
		if factor*power >= n {
			return factor * power
		}
	}
	return 10 * power
}

func timeTicks(from, to time.Time) []time.Time {
	const most, day = 7, 24 * time.Hour
	least := to.Sub(from) / most
	step := max(time.Millisecond, time.Duration(roundStep(float64(least))))
	if least > 10*time.Second {
		step = least.Truncate(day) + day
		for _, minutes := range []float64{720, 360, 120, 60, 30, 10, 5, 2, 1, 0.5} {
			if minutes >= least.Minutes() {
				step = time.Duration(minutes * float64(time.Minute))
			}
		}
	}
	var ticks []time.Time
	for t := from.Add(step - 1).Truncate(step); !t.After(to); t = t.Add(step) {
		ticks = append(ticks, t)
	}
	return ticks
}

func tickLayout(length time.Duration) string {
	switch {
	case length < 4*time.Second:
		return "15:04:05.000"
	case length < 12*time.Hour:
		return time.TimeOnly
	default:
		return "Jan 2 15:04"
	}
}

// extent is the time that the report covers, or zero if no event tells.
func extent(r *ledger.Report) (from, to time.Time) {
	for _, samples := range [][]ledger.Sample{r.Throughput, r.Damage} {
		if len(samples) == 0 {
			continue
		}
		if from.IsZero() || samples[0].From.Before(from) {
			from = samples[0].From
		}
		if last := samples[len(samples)-1].To; last.After(to) {
			to = last
		}
	}
	return from, to
}
