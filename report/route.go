package report

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"wireproof/internal/blame"
	"wireproof/internal/event"
	"wireproof/internal/phrase"
	"wireproof/internal/settings"
)

// connectionFlags matches the flags that decide which connections a test opens.
// It matches quoted words too, so that nothing inside one is taken for a flag.
var connectionFlags = regexp.MustCompile(`\\'|'[^']*'| (-P|--cport) (\d+)\b| --shape (all|churn)\b| --bidir\b`)

// sendLine is a run's command, without the flags that connectionFlags matches.
type sendLine struct {
	rest     string
	parallel int64
	// reconnects says that its shape keeps opening new connections.
	reconnects, bidir bool
}

func parseSendLine(command string) sendLine {
	line := sendLine{parallel: int64(settings.Default().Parallel)}
	line.rest = connectionFlags.ReplaceAllStringFunc(command, func(match string) string {
		switch flag, value, _ := strings.Cut(match[1:], " "); {
		case match[0] != ' ':
			return match
		case flag == "-P":
			line.parallel, _ = strconv.ParseInt(value, 10, 32)
		case flag == "--shape":
			line.reconnects = true
		case flag == "--bidir":
			line.bidir = true
		}
		return ""
	})
	return line
}

// fewConnections suggests a bad route, where only a few connections were damaged.
func fewConnections(s *event.Summary) Remark {
	hits, line := blame.Hits(s, time.Millisecond), parseSendLine(s.Command)
	few := hits.Connections
	// One bad backend would also damage only the connections that the proxy gives it.
	if s.Role == event.Coordinator || hasBackends(s) || hits.Partial || few == 0 || hits.Ports[0] > 0 {
		return Remark{}
	}
	// A direction without damage says nothing about the routes of the other.
	many, directions := s.Connections, damagedDirections(s.Flows)
	if line.bidir && len(directions) == 1 {
		many /= 2
	}
	// Connections differ in length, so only those open together had an equal chance.
	together, peak := many, few
	if line.reconnects {
		together, peak = min(many, line.parallel*int64(len(directions))), damagedAtOnce(s.Flows)
	}
	repeats := hits.Occasions - few
	var meaning string
	switch {
	case 2*few > many || 2*peak > together:
		return Remark{}
	case (peak == few || repeats >= few) && blame.Clustered(peak, together, peak+repeats):
		meaning = "That suggests one bad route among several."
	case many > together:
		meaning = "That may be chance, or one bad route among many."
	default:
		return Remark{}
	}
	text := fmt.Sprintf("The mismatches fell on only %s of %s, from %s. %s",
		phrase.Grouped(few), phrase.Counted(many, "connection"), sourcePorts(hits.Ports), meaning)
	if s.Command == "" {
		return Remark{Text: text}
	}
	worst := blame.WorstPort(hits.Ports)
	flow := s.Flows[slices.IndexFunc(s.Flows, func(f event.Flow) bool { return f.SourcePort == worst })]
	return Remark{text + " " + pinAdvice(flow), line.retryLine(flow, blame.ConnectionsToMeet(few, many))}
}

// retryLine returns a command that should hit a damaged flow's route again. It uses the flow's source
// port in case ports choose the route, and enough other connections to hit it by chance in case they
// do not.
func (l sendLine) retryLine(flow event.Flow, connections int) string {
	const ports = 1 << 16
	connections = max(connections, int(l.parallel))
	if l.bidir && flow.Direction == event.Reverse {
		l.rest += " -R"
	}
	if !blame.PortMayPin(flow) {
		return fmt.Sprintf("%s -P %d", l.rest, connections)
	}
	return fmt.Sprintf("%s -P %d --cport %d", l.rest, connections, min(flow.SourcePort, ports-connections))
}

// pinAdvice explains the command of retryLine. It does not promise that --cport pins the route, as one
// run cannot show that a port takes the same route twice.
func pinAdvice(flow event.Flow) string {
	const line = "The line to try again has a damaged port, and enough other connections to meet the route by chance"
	if !blame.PortMayPin(flow) {
		return "The line to try again has enough connections to meet the route by chance."
	}
	dialler, listener := event.Orient(flow.Direction, flow.Sender, flow.Receiver)
	own, _ := netip.ParseAddrPort(dialler.Local)
	seen, _ := netip.ParseAddrPort(cmp.Or(listener.Remote, dialler.Local))
	if own.Port() != seen.Port() {
		return line + ", since NAT or a proxy changes the source ports."
	}
	return fmt.Sprintf("%s. %s is enough if ports choose the route, which in a tunnel they may not.",
		line, unbroken(fmt.Sprint("-P 1 --cport ", flow.SourcePort)))
}

func damagedDirections(flows []event.Flow) map[event.Direction]bool {
	directions := map[event.Direction]bool{}
	for _, flow := range flows {
		if flow.Connection != 0 {
			directions[flow.Direction] = true
		}
	}
	return directions
}

// damagedAtOnce is the most damaged connections that are known to have been open together.
func damagedAtOnce(flows []event.Flow) (most int64) {
	for _, latest := range flows {
		var open int64
		for _, flow := range flows {
			if flow.Connection != 0 && !flow.Opened.After(latest.Opened) && !flow.Last.Before(latest.Opened) {
				open++
			}
		}
		most = max(most, open)
	}
	return most
}

func sourcePorts(hits map[int]int64) string {
	var ports []string
	for _, port := range slices.Sorted(maps.Keys(hits)) {
		ports = append(ports, strconv.Itoa(port))
	}
	if len(ports) == 1 {
		return "source port " + ports[0]
	}
	return "source ports " + listed(ports, 32)
}

// routeLines words the routes of a test's damaged connections.
func routeLines(s *event.Summary, limit int) (lines []string) {
	for _, f := range s.Routes {
		if f.Damaged && len(f.Hops) > 0 && len(lines) < limit {
			lines = append(lines, fmt.Sprintf("%s, source port %d: %s",
				pairText(f.Sender, f.Receiver), f.SourcePort, hopsText(f.Route)))
		}
	}
	return lines
}

func hopsText(route event.Route) string {
	words := slices.Repeat([]string{"*"}, len(route.Hops))
	for i, hop := range route.Hops {
		if hop != nil {
			words[i] = *hop
		}
	}
	return strings.Join(words, ", ")
}
