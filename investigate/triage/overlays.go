package triage

import (
	"cmp"
	"slices"

	"wireproof/internal/blame"
	"wireproof/internal/event"
	"wireproof/internal/frame/payload"
	"wireproof/internal/settings"
)

// factor is what an overlay changes, in words that follow "depends on".
type factor string

// The factors. A report knows the first two as signs of a bad route.
const (
	FactorPorts       factor = "source ports"
	FactorRoute       factor = "route"
	factorConnections factor = "the number of connections"
	factorRate        factor = "rate"
	factorDirection   factor = "direction"
	factorWriteSize   factor = "write size"
	factorSegmentSize factor = "segment size"
	factorNagle       factor = "Nagle's algorithm"
	factorPayload     factor = "payload"
	factorShape       factor = "traffic shape"
	factorBodySize    factor = "body size"
	factorHTTPVersion factor = "HTTP version"
	factorWriteMode   factor = "write mode"
)

// overlay changes one thing in the baseline.
type overlay struct {
	name string
	// group is the "plugin" column of the results.
	group  string
	factor factor
	// applies says whether the baseline calls for this overlay; nil is always.
	applies func(*baseline) bool
	change  func(*baseline, *settings.Test)
	// control, if set, makes the test to compare with, in place of the baseline.
	control func(*baseline, *settings.Test)
	// cleared words the conclusion if the overlay clears. If it is nil, the conclusion names the overlay's flags.
	cleared func(*baseline) string
	// partial says that the factor is not ruled out if the overlay reproduces.
	partial bool
	// reroutes says that the same source ports may take other routes under this overlay.
	reroutes bool
}

// The overlays that the search or the conclusion looks up.
const (
	singleConnection = "single-connection"
	lowRate          = "low-rate"
	reverse          = "reverse"
	sparedPort       = "spared-port"
	churn            = "churn"
	saturate         = "saturate"
	smallBodies      = "small-bodies"
	unprovoked       = "unprovoked"
)

// builtIn is the table of overlays, in the order in which they run.
func builtIn() []overlay {
	// 536 bytes is the segment that every IPv4 host must accept.
	const smallWrite, smallSegment = 1 << 10, 536
	table := []overlay{{
		name: singleConnection, group: "load", factor: factorConnections,
		change: func(_ *baseline, t *settings.Test) { t.Parallel = 1 },
	}, {
		name: lowRate, group: "load", factor: factorRate,
		change: func(b *baseline, t *settings.Test) { t.Bitrate = b.lowestRate() },
	}, {
		name: reverse, group: "direction", factor: factorDirection, reroutes: true,
		applies: func(b *baseline) bool { return !onlyComesBack(b.test) },
		change:  otherDirection,
		cleared: onlyInDirection,
	}, {
		name: "small-writes", group: "sizes", factor: factorWriteSize,
		change:  func(_ *baseline, t *settings.Test) { t.WriteSize = min(cmp.Or(t.WriteSize, smallWrite), smallWrite) },
		cleared: always("needs large writes"),
	}, {
		name: "small-segments", group: "sizes", factor: factorSegmentSize,
		change:  func(_ *baseline, t *settings.Test) { t.MSS = min(cmp.Or(t.MSS, smallSegment), smallSegment) },
		cleared: always("needs large segments"),
	}, {
		name: "nagle", group: "sizes", factor: factorNagle,
		change: func(_ *baseline, t *settings.Test) { t.Nagle = !t.Nagle },
	}, {
		name: "random-payload", group: "content", factor: factorPayload,
		change:  func(_ *baseline, t *settings.Test) { setPattern(t, "random") },
		cleared: sparesRandomData,
	}, {
		name: "damaged-pattern", group: "one-pattern", factor: factorPayload, partial: true,
		applies: func(b *baseline) bool { return b.onlyDamagedPattern() != "" },
		change:  func(b *baseline, t *settings.Test) { setPattern(t, b.onlyDamagedPattern()) },
	}, {
		name: "other-ports", group: "route", factor: FactorPorts,
		applies: (*baseline).portsMayPin,
		change:  func(_ *baseline, t *settings.Test) { *t = onUnusedPorts(*t) },
		cleared: onlySomePorts,
	}, {
		name: "damaged-ports", group: "few-connections", factor: factorConnections, partial: true,
		applies: (*baseline).suspectsPorts,
		change:  func(b *baseline, t *settings.Test) { t.ClientPort, t.Parallel = b.damagedPortRange() },
	}, {
		name: sparedPort, group: "few-connections", factor: FactorPorts, partial: true,
		applies: (*baseline).suspectsPorts,
		change:  func(b *baseline, t *settings.Test) { t.ClientPort, t.Parallel = b.cleanPort(), 1 },
		control: func(b *baseline, t *settings.Test) { t.ClientPort, t.Parallel = blame.WorstPort(b.ports), 1 },
		cleared: onlySomePorts,
	}, {
		name: churn, group: "lost-tail", factor: factorShape, partial: true,
		applies: func(b *baseline) bool { return b.losesTails() && !isSpecial(b.test) && !b.overHTTP() },
		change:  func(_ *baseline, t *settings.Test) { t.Shape = settings.Churn },
		cleared: always("needs long connections"),
	}}
	table = append(table, trafficOverlays()...)
	for _, mode := range settings.WriteModes() {
		if mode == settings.Fastest {
			continue // It makes the same system call as one of the others.
		}
		table = append(table, overlay{
			name: string(mode), group: "write-modes", factor: factorWriteMode,
			change: func(_ *baseline, t *settings.Test) { t.Write = mode },
		})
	}
	return table
}

const userGroup = "user"

// customOverlays are the user's. They are partial, as one value of a flag says little about its others.
func (c Config) customOverlays() (overlays []overlay) {
	for _, custom := range c.Custom {
		overlays = append(overlays, overlay{
			name: custom.Name, group: userGroup, factor: factor(custom.Name), partial: true,
			applies: func(b *baseline) bool { return len(custom.When) == 0 || slices.ContainsFunc(custom.When, b.has) },
			change:  func(_ *baseline, t *settings.Test) { *t = custom.Apply(*t) },
		})
	}
	return overlays
}

// Names lists the built-in overlays.
func Names() []string { return append(namesOf(builtIn()), unprovoked) }

func namesOf(overlays []overlay) (names []string) {
	for _, o := range overlays {
		names = append(names, o.name)
	}
	return names
}

func always(text string) func(*baseline) string { return func(*baseline) string { return text } }

func otherDirection(_ *baseline, t *settings.Test) { t.Reverse, t.Bidir = !t.Reverse, false }

// setPattern replaces the payload. A file is mirrored, so its stand-in is too.
func setPattern(t *settings.Test, pattern payload.Pattern) {
	t.Mirror, t.Pattern, t.PayloadFile = t.Mirrored(), pattern, ""
}

// onlyDamagedPattern is the one pattern of a mix that had all the damage, if any.
func (b *baseline) onlyDamagedPattern() payload.Pattern {
	all := b.total.Summary().Patterns
	damaged := slices.DeleteFunc(slices.Clone(all), func(p event.PatternCount) bool { return p.Mismatches == 0 })
	if len(damaged) != 1 || len(all) == 1 {
		return ""
	}
	return payload.Pattern(damaged[0].Pattern)
}

func (b *baseline) hitsZeroHeavyData() bool {
	var zeroHeavy, all int64
	for _, count := range b.total.Summary().Patterns {
		all += count.Mismatches
		if slices.Contains([]string{"sparse", "columns", "walking", "zeros"}, count.Pattern) {
			zeroHeavy += count.Mismatches
		}
	}
	// Damage at a frame's edge may count for its neighbour's pattern.
	return all > 0 && 10*zeroHeavy >= 9*all
}

// onlyInDirection is the conclusion where the other direction cleared.
func onlyInDirection(b *baseline) string {
	switch directions := b.test.Directions(); {
	case len(directions) > 1:
		return "goes away with -R in place of --bidir"
	case directions[0] == event.Reverse:
		return "happens only in the reverse direction, to the dialling side"
	default:
		return "happens only in the forward direction, from the dialling side"
	}
}

// sparesRandomData is the conclusion where random data cleared.
func sparesRandomData(b *baseline) string {
	if b.hitsZeroHeavyData() {
		return "depends on payload: it hits zero-heavy data and spares random data"
	}
	return "depends on payload: random data is spared"
}

// onlySomePorts is the conclusion where other source ports cleared.
func onlySomePorts(b *baseline) string {
	return "happens only on some source ports, such as " + worstPorts(b.ports)
}
