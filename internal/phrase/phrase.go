// Package phrase writes quantities and lists for people.
package phrase

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
)

var (
	sizeUnits = []string{"bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"}
	rateUnits = []string{"bit/s", "kbit/s", "Mbit/s", "Gbit/s", "Tbit/s", "Pbit/s"}
)

// Grouped writes n with commas between thousands.
func Grouped[N int | int64](n N) string { return humanize.Comma(int64(n)) }

// Counted writes n and its noun, such as "1 pair" or "3 mismatches".
func Counted[N int | int64](n N, noun string) string {
	return Grouped(n) + " " + english.PluralWord(int(n), noun, "")
}

// Size writes bytes in 1024s.
func Size(bytes int64) string {
	if bytes < 1024 {
		return Counted(bytes, "byte")
	}
	return scaled(float64(bytes), 1024, sizeUnits)
}

// Bitrate writes a rate in 1000s.
func Bitrate(bitsPerSecond float64) string {
	return strings.Replace(scaled(bitsPerSecond, 1000, rateUnits), ".0 ", " ", 1)
}

// scaled writes n in the largest unit of which it has at least one.
func scaled(n, base float64, units []string) string {
	for n >= base && len(units) > 1 {
		n, units = n/base, units[1:]
	}
	return fmt.Sprintf("%.1f %s", n, units[0])
}

// Known formats a value, or is empty if the value is zero.
func Known[T comparable](format string, value T) string {
	var zero T
	if value == zero {
		return ""
	}
	return fmt.Sprintf(format, value)
}

// Listed puts commas between the first words, and counts the rest.
func Listed(words []string, limit int) string {
	if len(words) > limit {
		return strings.Join(words[:limit], ", ") + " and " + Grouped(len(words)-limit) + " more"
	}
	return strings.Join(words, ", ")
}

// Joined puts commas between the parts that are not empty.
func Joined(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", ")
}
