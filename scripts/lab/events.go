//go:build linux

package lab

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"wireproof/internal/event"
	"wireproof/internal/eventlog"
)

// Events returns the events of one type that p has printed so far.
func Events[E event.Event](p *Process) (found []E) {
	l := p.host.lab
	l.Helper()
	for text := range strings.Lines(p.Output()) {
		if !strings.HasSuffix(text, "\n") {
			break
		}
		events, damaged, err := eventlog.Line([]byte(text))
		if err != nil || damaged || !json.Valid([]byte(text)) {
			l.Fatalf("a line is no event (%v): %.200q: %v", err, text, p)
		}
		for _, e := range events {
			if e, ok := e.(E); ok {
				found = append(found, e)
			}
		}
	}
	return found
}

// First waits for the first event of one type.
func First[E event.Event](p *Process) E {
	p.host.lab.Helper()
	return Find(p, func(E) bool { return true })
}

// Find waits for the first event of one type that matches.
func Find[E event.Event](p *Process, matches func(E) bool) E {
	p.host.lab.Helper()
	var found []E
	poll(p.host.lab.Timeout, func() bool {
		running := p.Running()
		found = Filter(Events[E](p), matches)
		return len(found) > 0 || !running
	})
	if len(found) == 0 {
		p.host.lab.Fatalf("no such %T: %v", *new(E), p)
	}
	return found[0]
}

// Summary waits for its first summary.
func (p *Process) Summary() *event.Summary {
	p.host.lab.Helper()
	return First[*event.Summary](p)
}

// Address is where a receiver or an injector listens.
func (p *Process) Address() string {
	p.host.lab.Helper()
	return First[*event.Listening](p).Address
}

func (p *Process) listening() *Process {
	p.host.lab.Helper()
	p.Address()
	return p
}

// Dumped waits for the first mismatch of test data that has a dump.
func (p *Process) Dumped() *event.Mismatch {
	p.host.lab.Helper()
	return Find(p, func(m *event.Mismatch) bool { return m.Dump != nil && m.Connection > 0 })
}

// Want ends the case, with p's output, unless all the conditions hold.
func (p *Process) Want(conditions ...bool) {
	p.host.lab.Helper()
	if i := slices.Index(conditions, false); i >= 0 {
		p.host.lab.Fatalf("condition %d of %d is false: %v", i+1, len(conditions), p)
	}
}

// Equal ends the case, with p's output, unless got is want. Nil and empty are alike.
func Equal[T any](p *Process, got, want T) {
	p.host.lab.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		p.host.lab.Fatalf("-want +got:\n%s%v", diff, p)
	}
}

// Says wants a phrase on either stream, however it is wrapped.
func (p *Process) Says(phrase string) *Process {
	p.host.lab.Helper()
	if !strings.Contains(line(strings.Fields(p.Output()+" "+p.Errors())), phrase) {
		p.host.lab.Fatalf("no %q: %v", phrase, p)
	}
	return p
}

// Mentions reports whether any of the texts, such as a summary's notes, holds the phrase.
func Mentions(texts []string, phrase string) bool {
	return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(text, phrase) })
}

// Filter returns the items that match.
func Filter[T any](items []T, matches func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !matches(item) })
}

// All reports whether there are items, and all of them match.
func All[T any](items []T, matches func(T) bool) bool {
	return len(items) > 0 && len(Filter(items, matches)) == len(items)
}

// Sorted describes each item, and sorts the descriptions.
func Sorted[T any](items []T, describe func(T) string) (texts []string) {
	for _, item := range items {
		texts = append(texts, describe(item))
	}
	slices.Sort(texts)
	return texts
}

// Pairs lists the pairs with one verdict, sorted, each as "alpha>beta".
func Pairs(s *event.Summary, verdict event.Verdict) []string {
	return Sorted(Filter(s.Pairs, func(p event.Pair) bool { return p.Verdict == verdict }),
		func(p event.Pair) string { return p.Sender.Name + ">" + p.Receiver.Name })
}

// Verdicts counts pairs by their verdict.
type Verdicts struct{ Intact, Incomplete, Corrupt int }

// VerdictsOf counts a summary's pairs.
func VerdictsOf(s *event.Summary) Verdicts {
	return Verdicts{len(Pairs(s, event.Intact)), len(Pairs(s, event.Incomplete)), len(Pairs(s, event.Corrupt))}
}

// Suspects lists the suspects, sorted, each as "pair alpha>beta", "sender alpha>" or "receiver >beta".
func Suspects(s *event.Summary) []string {
	name := func(n *event.Node) string {
		if n == nil {
			return ""
		}
		return n.Name
	}
	return Sorted(s.Suspects, func(s event.Suspect) string {
		return string(s.Kind) + " " + name(s.Sender) + ">" + name(s.Receiver)
	})
}
