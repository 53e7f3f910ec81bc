package report

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"wireproof/internal/blame"
	"wireproof/internal/event"
)

// routeHint says that only a few of many connections were damaged, which suggests a bad route.
type routeHint struct {
	Few, Many int64
	Ports     string
	// Strong says that chance hardly explains it.
	Strong bool
	// Port is the most damaged source port, or 0 if it cannot decide the route.
	Port           int
	PortsRewritten bool
	// command uses that port in case ports choose the route, and enough other connections to meet the
	// route by chance in case they do not.
	command string
}

// routeHint is nil where the damage does not favour some connections.
func (v result) routeHint() *routeHint {
	hits := blame.Hits(v.Summary, time.Millisecond)
	few := hits.Connections
	// One bad backend would also damage only the connections that the proxy gives it.
	if v.Setup == nil || v.Role != event.Dialer || v.hasBackends() || hits.Partial || few == 0 || hits.Ports[0] > 0 {
		return nil
	}
	// A direction without damage says nothing about the routes of the other.
	many, directions := v.Connections, damagedDirections(v.Flows)
	bidir := len(v.Pairs) == 2
	if bidir && directions == 1 {
		many /= 2
	}
	// Connections differ in length, so only those open together had an equal chance.
	together, peak := many, few
	if v.Setup.Churn {
		together, peak = min(many, int64(v.Setup.Parallel*directions)), damagedAtOnce(v.Flows)
	}
	repeats := hits.Occasions - few
	strong := (peak == few || repeats >= few) && blame.Clustered(peak, together, peak+repeats)
	if 2*few > many || 2*peak > together || !strong && many <= together {
		return nil
	}
	hint := &routeHint{Few: few, Many: many, Ports: sourcePorts(hits.Ports), Strong: strong, command: v.Setup.Unpinned}
	worst := blame.WorstPort(hits.Ports)
	i := slices.IndexFunc(v.Flows, func(f event.Flow) bool { return f.SourcePort == worst })
	if i < 0 {
		return nil
	}
	if bidir && v.Flows[i].Direction == event.Reverse {
		hint.command += " -R"
	}
	hint.aim(v.Flows[i], max(blame.ConnectionsToMeet(few, many), v.Setup.Parallel))
	return hint
}

// aim completes the command that should meet a damaged flow's route again.
func (h *routeHint) aim(flow event.Flow, connections int) {
	const ports = 1 << 16
	h.command += fmt.Sprintf(" -P %d", connections)
	if !blame.PortMayPin(flow) {
		return
	}
	h.command += fmt.Sprintf(" --cport %d", min(flow.SourcePort, ports-connections))
	dialler, listener := event.Orient(flow.Direction, flow.Sender, flow.Receiver)
	seen, _ := netip.ParseAddrPort(cmp.Or(listener.Remote, dialler.Local))
	h.Port, h.PortsRewritten = flow.SourcePort, dialler.LocalPort() != int(seen.Port())
}

func (h *routeHint) String() string {
	if h == nil {
		return ""
	}
	return prose("few connections", h)
}

func (h *routeHint) step() step {
	if h == nil {
		return step{}
	}
	return step{prose("meet the route", h), h.command}
}

func damagedDirections(flows []event.Flow) int {
	directions := map[event.Direction]bool{}
	for _, flow := range flows {
		if !flow.OnControl() {
			directions[flow.Direction] = true
		}
	}
	return len(directions)
}

// damagedAtOnce is the most damaged connections that are known to have been open together.
func damagedAtOnce(flows []event.Flow) (most int64) {
	for _, latest := range flows {
		var open int64
		for _, flow := range flows {
			if !flow.OnControl() && !flow.Opened.After(latest.Opened) && !flow.Last.Before(latest.Opened) {
				open++
			}
		}
		most = max(most, open)
	}
	return most
}

func sourcePorts(hits map[int]int64) string {
	const most = 32
	ports := strings.Join(lines(slices.Sorted(maps.Keys(hits)), most, strconv.Itoa), ", ")
	if len(hits) == 1 {
		return "source port " + ports
	}
	return "source ports " + ports
}

// routeLines words the routes of the first damaged connections that crossed a router.
func (v result) routeLines() (lines []string) {
	for _, f := range v.Routes {
		if f.Damaged && len(f.Hops) > 1 && len(lines) < v.items/3 {
			lines = append(lines, fmt.Sprintf("%s, source port %d: %s",
				v.names.pair(f.Sender, f.Receiver), f.SourcePort, hopsText(f.Route)))
		}
	}
	return lines
}

// hopsText writes * for a hop that gave no answer, as traceroute does.
func hopsText(route event.Route) string {
	words := slices.Repeat([]string{"*"}, len(route.Hops))
	for i, hop := range route.Hops {
		if hop != nil {
			words[i] = *hop
		}
	}
	return strings.Join(words, ", ")
}
