package report

import (
	"fmt"
	"strings"
	"time"

	"wireproof/internal/facts"
	"wireproof/internal/phrase"
	"wireproof/report/doc"
)

func size(bytes int64) string { return doc.Unbroken(phrase.Size(bytes)) }

func counted[N int | int64](n N, noun string) string { return doc.Unbroken(phrase.Counted(n, noun)) }

func share(part, whole int64) string {
	percent := 100 * float64(part) / float64(max(1, whole))
	if percent < 0.01 {
		return "under 0.01%"
	}
	return fmt.Sprintf("%.2f%%", percent)
}

func duration(seconds float64) string {
	switch {
	case seconds < 0.9995:
		return fmt.Sprintf("%.3g ms", 1000*seconds)
	case seconds < 120:
		return strings.Replace(fmt.Sprintf("%.1f s", seconds), ".0 ", " ", 1)
	case seconds < 1e9:
		return (time.Duration(seconds+0.5) * time.Second).String()
	default:
		return fmt.Sprintf("%.0f s", seconds)
	}
}

// timeSpan writes the date once if both times have the same.
func timeSpan(from, to time.Time) string {
	const clock = "15:04:05.000"
	from, to = from.UTC(), to.UTC()
	switch {
	case from.Equal(to):
		return facts.Time(from)
	case from.Format(time.DateOnly) == to.Format(time.DateOnly):
		return from.Format(time.DateOnly+" "+clock) + " to " + to.Format(clock) + " UTC"
	}
	return facts.Time(from) + " to " + facts.Time(to)
}

// some returns at most limit of the items.
func some[T any](items []T, limit int) []T { return items[:min(limit, len(items))] }

// lines words limit of the items, and then counts the rest, unless that is just one.
func lines[T any](items []T, limit int, word func(T) string) (words []string) {
	if len(items) == limit+1 {
		limit++
	}
	for _, item := range some(items, limit) {
		words = append(words, word(item))
	}
	if len(items) > limit {
		words = append(words, "and "+phrase.Grouped(len(items)-limit)+" more")
	}
	return words
}

// abridged is lines for items that are words already.
func abridged(words []string, limit int) []string {
	return lines(words, limit, func(word string) string { return word })
}

func listed(words []string, limit int) string { return strings.Join(abridged(words, limit), ", ") }

// labelled gives each value the same label.
func labelled(label string, values []string) (fields doc.Fields) {
	for _, value := range values {
		fields = append(fields, doc.Field{Label: label, Value: value})
	}
	return fields
}

// titledList is nothing if it has no items.
func titledList(title string, items []string) []doc.Block {
	if len(items) == 0 {
		return nil
	}
	return []doc.Block{doc.Heading(title), doc.List{Items: items}}
}

// shortened cuts from the middle, since names in a cluster differ at either end.
func shortened(text string, limit int) string {
	runes := []rune(doc.Line(text))
	if len(runes) <= limit {
		return string(runes)
	}
	head := (limit - 2) / 2
	return string(runes[:head]) + ".." + string(runes[len(runes)-(limit-2-head):])
}
