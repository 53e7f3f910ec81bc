package http

import (
	"cmp"
	"fmt"
	"slices"

	"wireproof/internal/event"
	"wireproof/internal/frame/wire"
	"wireproof/internal/settings"
	"wireproof/run/result"
)

// tally counts one receiver's requests by kind.
type tally struct {
	Requests    []event.RequestCount `json:",omitempty"`
	LargestBody int64                `json:",omitempty"`
}

// of returns a kind's count, which lasts until the next call.
func (t *tally) of(name settings.Request) *event.RequestCount {
	at := slices.IndexFunc(t.Requests, func(have event.RequestCount) bool { return have.Kind == string(name) })
	if at < 0 {
		at, t.Requests = len(t.Requests), append(t.Requests, event.RequestCount{Kind: string(name)})
	}
	return &t.Requests[at]
}

// countKind adds a request that has a result.
func (c *client) countKind(k *kind, o *outcome) {
	c.backends.with(func() {
		t := &o.backend.tally
		if count := t.of(k.name); k.allowed == nil || k.allowed(o) {
			count.Count++
		}
		if !o.isDamaged() {
			t.LargestBody = max(t.LargestBody, o.size)
		}
	})
}

// countMismatch adds damage to its kind of request.
func (c *client) countMismatch(b *backend, m *event.Mismatch) {
	if name := settings.Request(m.RequestKind); slices.Contains(settings.AllRequests(), name) {
		c.backends.with(func() { b.tally.of(name).Mismatches += m.Count() })
	}
}

// noteRefusal takes a request that the path refused for its kind. That is no loss, as other kinds may pass.
func (c *client) noteRefusal(k *kind, refusal error) {
	if _, known := c.refusals.LoadOrStore(k, true); !known {
		c.Note(fmt.Sprintf("The path refused a test of %s: %v.", k.what, refusal))
	}
}

// tallyOf copies a receiver's counts.
func (all *backends) tallyOf(b *backend) (t tally) {
	all.with(func() { t = tally{slices.Clone(b.tally.Requests), b.tally.LargestBody} })
	return t
}

// tally adds up every receiver's counts.
func (c *client) tally() tally {
	var totals result.Totals
	for _, b := range append(c.backends.where(func(*backend) bool { return true }), &c.backends.site) {
		t := c.backends.tallyOf(b)
		totals.AddDetails(&event.Summary{Requests: t.Requests, LargestBody: t.LargestBody})
	}
	return tally{totals.Sum().Requests, totals.Sum().LargestBody}
}

// untestedKinds lists those that no request tested. A run that ended early had no time for all, so it
// lists only what the path did not allow.
func (c *client) untestedKinds() (untested []event.Untested) {
	t, directions := c.tally(), c.Test.Directions()
	ranItsCourse := !c.HasLost() &&
		!slices.ContainsFunc(t.Requests, func(count event.RequestCount) bool { return count.Mismatches > 0 })
	for _, k := range kindsOf(c.Test, directions[len(directions)-1]) {
		sent := len(t.Requests)
		count := t.of(k.name)
		why := k.otherwise
		_, refused := c.refusals.Load(k)
		switch unsent := len(t.Requests) > sent; {
		case count.Count+count.Mismatches > 0, unsent && !refused && !ranItsCourse:
			continue
		case k.name == settings.RequestLarge && t.LargestBody+2*wire.HeaderSize >= int64(c.site.options.MaxBody):
			continue
		case refused:
			why = "refused"
		case unsent:
			why = ""
		}
		text := fmt.Sprintf("%s (%s)", k.what, cmp.Or(why, "not reached"))
		untested = append(untested, event.Untested{Kind: event.UntestedRequest(string(k.name)), Text: text})
	}
	return untested
}

// addTo gives a summary the counts, in the order of --requests.
func (t tally) addTo(s *event.Summary) {
	for _, name := range settings.AllRequests() {
		if count := t.of(name); count.Count+count.Mismatches > 0 {
			s.Requests = append(s.Requests, *count)
		}
	}
	s.LargestBody = t.LargestBody
}
