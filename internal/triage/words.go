package triage

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"wireproof/internal/phrase"
	"wireproof/internal/settings"
)

func bitrate(rate settings.Rate) string {
	return phrase.Bitrate(float64(roundedRate(float64(rate))))
}

// roundedRate keeps two digits, and stays above the least that -b takes.
func roundedRate(bits float64) settings.Rate {
	bits = max(bits, 1000)
	unit := math.Pow(10, math.Floor(math.Log10(bits))-1)
	return settings.Rate(math.Round(bits/unit) * unit)
}

func roundedUp(d time.Duration) time.Duration { return d.Truncate(time.Second) + time.Second }

// listed joins words as "a, b or c".
func listed(words []string, conjunction string) string {
	if last := len(words) - 1; last > 0 {
		return strings.Join(words[:last], ", ") + " " + conjunction + " " + words[last]
	}
	return strings.Join(words, "")
}

func listedPorts(ports map[int]int) string {
	const most = 4
	worst := slices.SortedStableFunc(slices.Values(slices.Sorted(maps.Keys(ports))), func(a, b int) int { return ports[b] - ports[a] })
	var words []string
	for _, port := range slices.Sorted(slices.Values(worst[:min(most, len(worst))])) {
		words = append(words, strconv.Itoa(port))
	}
	return listed(words, "and")
}

func appendNew[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}
