package recheck

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/phrase"
)

// maxNamed is how many hops a sentence names.
const maxNamed = 4

var errAbsent = errors.New("a node of a damaged pair is absent")

// estimate gives the bytes and the time of the whole recheck, at the rates so far. Either is zero if it is unknown.
func (r *recheck) estimate() (bytes int64, seconds float64) {
	var total, perSecond, all float64
	dialling, listening := map[event.Node]float64{}, map[event.Node]float64{}
	for _, t := range r.tests {
		need, rate := t.needs.Total(t.Test.Parallel), t.bytesPerSecond
		if !t.divisible() {
			eachFlow := float64(t.logged.BytesVerified) / float64(cmp.Or(t.logged.Flows, t.Test.Parallel))
			need = max(need, t.needs.Flows()*eachFlow)
		}
		if limit := least(r.Limits.Bitrate, t.Test.Bitrate); limit > 0 {
			rate = min(cmp.Or(rate, math.Inf(1)), float64(limit)/8)
		}
		ways := float64(len(t.Test.Directions()))
		total, perSecond, all = total+ways*need, perSecond+ways*rate, all+need/rate
		dialling[t.Dialer] += need / rate
		listening[t.Listener] += need / rate
		seconds = max(seconds, dialling[t.Dialer], listening[t.Listener])
	}
	if math.IsInf(total, 1) {
		return 0, 0
	} else if math.IsInf(all, 1) {
		return int64(min(1<<62, total)), 0
	}
	if r.Limits.Bitrate > 0 {
		seconds = max(seconds, 8*total/float64(r.Limits.Bitrate))
	}
	// The traffic goes on for as long as the time takes.
	total *= max(1, r.standard.Time.Seconds()/seconds)
	return int64(min(1<<62, total)), min(1e9, max(seconds, r.standard.Time.Seconds()))
}

func (r *recheck) cost() string {
	bytes, seconds := r.estimate()
	if bytes == 0 {
		return "the log does not say how much was sent, so no amount of traffic can show a fix"
	}
	text := "showing a fix takes about " + phrase.Size(bytes)
	if seconds > 0 {
		text += " and " + roughly(seconds)
	}
	if r.standard.CameAndWent {
		text += ", as the fault came and went"
	}
	return text
}

// roughly writes a time in the unit that suits it.
func roughly(seconds float64) string {
	switch {
	case seconds < 120:
		return fmt.Sprintf("%.0f s", math.Ceil(seconds))
	case seconds < 2*3600:
		return fmt.Sprintf("%.0f min", seconds/60)
	case seconds < 2*86400:
		return fmt.Sprintf("%.0f h", seconds/3600)
	}
	return phrase.Counted(int64(math.Round(seconds/86400)), "day")
}

func (r *recheck) plan() string {
	var mismatches int64
	for _, s := range r.Subjects {
		mismatches += s.logged.Mismatches
	}
	text := fmt.Sprintf("the log has %s on %s; %s",
		phrase.Counted(mismatches, "mismatch"), phrase.Counted(len(r.Subjects), "pair"), r.cost())
	switch bytes, seconds := r.estimate(); {
	case r.Limits.Bytes > 0 && bytes > int64(r.Limits.Bytes):
		text += ", and -n ends it before that"
	case r.Limits.Limit() > 0 && seconds > r.Limits.Limit().Seconds():
		text += fmt.Sprintf(", and -t %v ends it before that", r.Limits.Time)
	}
	return text
}

// finish publishes the answer, and returns the summary whose verdict goes with it.
func (r *recheck) finish(ctx context.Context) (*event.Summary, error) {
	e := &event.Recheck{CameAndWent: r.standard.CameAndWent}
	e.NeededBytes, e.NeededSeconds = r.estimate()
	var failure error
	for _, t := range r.tests {
		e.Expected += t.needs.Expected(t.carried)
		if failure = cmp.Or(failure, t.failure); t.failure != nil {
			r.driver.AddReason(t.failure.Error())
		}
	}
	e.Expected = math.Floor(10*e.Expected) / 10
	doubt := r.compareRoutes(e)
	if !r.met() {
		doubt = "the recheck ended first; " + r.cost()
		if ctx.Err() == nil && e.NeededBytes > 0 {
			doubt = "the budget ended first; " + r.cost()
		} else if ctx.Err() == nil {
			doubt = r.cost()
		}
	}
	if doubt != "" && failure == nil && r.driver.Summary().Mismatches == 0 {
		r.driver.AddReason(doubt)
	}
	s, err := r.driver.Finish(failure)
	if err != nil {
		return nil, err
	}
	s.Routes = r.routes()
	s.Untested = slices.DeleteFunc(s.Untested, func(u event.Untested) bool { return u.Kind.IsDirection() })
	e.Seen = s.Mismatches
	e.Outcome, e.Conclusion = r.conclude(e, s)
	r.driver.Emit(e)
	return s, nil
}

// compareRoutes fills in the hops that are crossed and avoided, and says why the routes leave a doubt, if they do.
func (r *recheck) compareRoutes(e *event.Recheck) (doubt string) {
	for _, t := range r.tests {
		before, after := r.before[t], r.after[t]
		for _, f := range t.routed() {
			switch {
			case after == nil:
			case before.of[f] == crosses && after.of[f] == crosses:
				e.Crossed = append(e.Crossed, f.suspects()...)
			case before.of[f] == avoids && after.of[f] == avoids:
				e.Avoided = append(e.Avoided, after.avoided(f)...)
			case before.of[f] != unknown && after.of[f] != unknown:
				doubt = "the routes changed during the recheck"
			case f.named:
				doubt = "tracing did not show whether any route crosses " + phrase.Listed(f.suspects(), maxNamed)
				if err := cmp.Or(before.err, after.err); err != nil {
					doubt += ": " + err.Error()
				}
			}
		}
	}
	// A suspect that one pair avoids is still tested by another that crosses it.
	e.Avoided = slices.DeleteFunc(e.Avoided, func(address string) bool { return slices.Contains(e.Crossed, address) })
	e.Crossed, e.Avoided = distinct(e.Crossed), distinct(e.Avoided)
	return doubt
}

func distinct(all []string) []string { return slices.Compact(slices.Sorted(slices.Values(all))) }

// suspects are the named ones that the flow crossed.
func (f *oldFlow) suspects() (addresses []string) {
	for _, h := range f.via {
		if f.named {
			addresses = append(addresses, h.address)
		}
	}
	return addresses
}

// routes are those of the old flows and their stand-ins.
func (r *recheck) routes() (routes []event.TracedFlow) {
	for _, t := range r.tests {
		for _, port := range slices.Sorted(maps.Keys(t.carried.ByPort)) {
			if s := r.after[t]; s != nil && len(s.routes[port].Hops) > 0 {
				routes = append(routes, event.TracedFlow{
					Sender: t.ends().Sender, Receiver: t.ends().Receiver, SourcePort: port, Datagram: t.Test.UDP,
					BytesVerified: t.carried.ByPort[port], Route: s.routes[port].Event(),
				})
			}
		}
	}
	return routes
}

func (r *recheck) conclude(e *event.Recheck, s *event.Summary) (event.RecheckOutcome, string) {
	expected := "1 mismatch was expected"
	if count := int64(e.Expected); count != 1 {
		expected = phrase.Counted(count, "mismatch") + " were expected"
	}
	clean := fmt.Sprintf("%s in %s, and none came", expected, phrase.Size(s.BytesVerified))
	if e.CameAndWent {
		clean += " in " + roughly(time.Since(r.began).Seconds())
	}
	switch {
	case s.Verdict == event.Corrupt:
		return event.NotFixed, fmt.Sprintf("not fixed: %s came in %s.",
			phrase.Counted(s.Mismatches, "mismatch"), phrase.Size(max(s.BytesVerified, s.BytesSent)))
	case s.Verdict != event.Intact:
		why := cmp.Or(append(slices.Clone(s.Reasons), "not every pair was verified")...)
		return event.NotShown, "not shown: no mismatch came, but " + why + "."
	case len(e.Avoided) > 0:
		return event.Rerouted, fmt.Sprintf("rerouted: %s, but no traced route crosses %s now, so that is untested.",
			clean, phrase.Listed(e.Avoided, maxNamed))
	}
	routes := phrase.Known(", on routes that still cross %s", phrase.Listed(e.Crossed, maxNamed))
	return event.Fixed, "fixed: " + clean + routes + "."
}
