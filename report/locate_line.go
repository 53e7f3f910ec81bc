package report

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"wireproof/internal/blame"
	"wireproof/internal/event"
	"wireproof/investigate/triage"
)

const locateAdvice = "To name the route and the hop that do the damage:"

// limitFlags matches the flags of a send line that locate sets for itself, and, like
// connectionFlags, quoted words.
var limitFlags = regexp.MustCompile(`\\'|'[^']*'| (-t|-n|--on-mismatch|--retries|--seed) \S+| --reconnect\b`)

// locateLine turns a send command into a locate command, given the mean seconds between mismatches. It
// is empty where the receiver is not reached over plain TCP.
func locateLine(command string, gap float64) string {
	// A search needs about this many mismatches, and has half a minute unless told otherwise.
	const mismatches, usualSeconds = 100, 30
	line := parseSendLine(command)
	rest, isSend := strings.CutPrefix(line.rest, "wireproof send ")
	address, _, _ := strings.Cut(rest, " ")
	if !isSend || strings.Contains(address, "/") || strings.Contains(address, "unix:") ||
		strings.Contains(rest, " --proxy-command") {
		return ""
	}
	rest = limitFlags.ReplaceAllStringFunc(rest, func(match string) string {
		if match[0] == ' ' {
			return ""
		}
		return match
	})
	if line.bidir {
		rest += " --bidir"
	}
	if seconds := mismatches * gap; seconds > usualSeconds {
		rest += fmt.Sprintf(" -t %.0fm", math.Ceil(seconds/60))
	}
	return "wireproof locate " + rest
}

// locateRemark suggests 'wireproof locate' where only a few connections were damaged. It also does for
// a run that stopped at its first damage, which cannot show how many would have been.
func locateRemark(s *event.Summary) Remark {
	hits := blame.Hits(s, 0)
	few := int64(len(hits.Ports))
	stoppedEarly := few > 0 && 2*few <= s.Connections && !hits.Partial && !s.Loopback && s.Injected == "" &&
		!strings.Contains(s.Command, " --on-mismatch ")
	if s.Role == event.Coordinator || !stoppedEarly && fewConnections(s).Text == "" {
		return Remark{}
	}
	return locateRemarkFor(s.Command, s.Seconds/float64(s.Mismatches))
}

// triageLocateRemark suggests 'wireproof locate' where a triage found that the route matters.
func triageLocateRemark(t *event.Triage) Remark {
	isRoute := func(need string) bool {
		return need == string(triage.FactorRoute) || need == string(triage.FactorPorts)
	}
	if t.Baseline == nil || !slices.ContainsFunc(t.Needs, isRoute) {
		return Remark{}
	}
	return locateRemarkFor(t.Reproduce, t.Baseline.Seconds/float64(max(1, t.Baseline.Mismatches)))
}

func locateRemarkFor(command string, gap float64) Remark {
	if line := locateLine(command, gap); line != "" {
		return Remark{locateAdvice, line}
	}
	return Remark{}
}
