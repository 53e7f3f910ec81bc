// Package trino counts the checksum failures in Trino and Presto logs.
package trino

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"wireproof/internal/event"
	"wireproof/internal/lazy"
	"wireproof/internal/printable"
	"wireproof/report/ledger"
)

const (
	// A client or a mail program may wrap a message over this many lines.
	maxLines   = 6
	maxMessage = 4096
	// noChecksum is what a node sends when its verification is off.
	noChecksum = "123456789abcdef"
)

var (
	noBreakSpace = []byte("\u00a0")
	// The markers begin Trino's message and PrestoDB's.
	trinoMarker  = []byte("Checksum verification failure")
	prestoMarker = []byte("Received corrupted serialized page")
	// PrestoDB names only the sender.
	prestoFailure = lazy.Regexp(`^ from host (?:\[([\w.:%]+)\]|(\w[\w.-]*))`)
	// The node that logs the failure received; the one in the URL sent.
	failure = lazy.Regexp(`^ on \[?([\w.:%][\w.:%-]*)\]? when reading from ` +
		`https?:\\?/\\?/(?:\[([\w.:%]+)\]|(\w[\w.-]*))([^ ,"]*)`)
	checksums = lazy.Regexp(`(?i)read checksum: 0x0*([0-9a-f]+), calculated checksum: 0x([0-9a-f]+)`)
)

// hosts has no receiver if the message names none.
type hosts struct{ sender, receiver string }

// Log takes the lines of any number of logs. The zero value is ready.
type Log struct {
	message []byte
	lines   int
	// presto says that the message is PrestoDB's.
	presto bool

	seen          map[uint64]bool
	failures      map[hosts]int64
	misconfigured map[hosts]int64
	unread        int
	// Messages counts the checksum failures met, repeats included.
	Messages int
}

// Line takes one line.
func (l *Log) Line(line []byte) {
	if bytes.Contains(line, noBreakSpace) { // as pasted from a web page
		line = bytes.ReplaceAll(line, noBreakSpace, []byte(" "))
	}
	for {
		before, after, found := bytes.Cut(line, trinoMarker)
		at := bytes.Index(before, prestoMarker)
		if at >= 0 {
			before, after, found = line[:at], line[at+len(prestoMarker):], true
		}
		if l.lines > 0 {
			l.extend(before)
		}
		if !found {
			return
		}
		l.Flush()
		l.lines, l.presto, line = 1, at >= 0, after
	}
}

func (l *Log) extend(text []byte) {
	for word := range bytes.FieldsSeq(text[:min(len(text), maxMessage)]) {
		l.message = append(append(l.message, ' '), word...)
	}
	l.lines++
	if l.lines > maxLines || bytes.Contains(l.message, []byte("NO_CHECKSUM")) || checksums().Match(l.message) {
		l.Flush()
	}
}

// Flush ends the message in progress. Call it at the end of each log.
func (l *Log) Flush() {
	if l.lines == 0 {
		return
	}
	message := string(l.message)
	l.message, l.lines = l.message[:0], 0
	l.Messages++
	if l.seen == nil {
		l.seen, l.failures, l.misconfigured = map[uint64]bool{}, map[hosts]int64{}, map[hosts]int64{}
	}
	if match := prestoFailure().FindStringSubmatch(message); l.presto && match != nil {
		l.failures[hosts{sender: addressOf(match[1] + match[2])}]++
		return
	}
	match := failure().FindStringSubmatch(message)
	if match == nil {
		l.unread++
		return
	}
	pair := hosts{sender: addressOf(match[2] + match[3]), receiver: addressOf(match[1])}
	sums := checksums().FindStringSubmatch(message)
	if strings.Contains(message, "NO_CHECKSUM") || sums != nil && sums[1] == noChecksum {
		l.misconfigured[pair]++
		return
	}
	// One failure shows up in the worker's log, the coordinator's and the client's.
	id := xxhash.Sum64String(fmt.Sprint(pair, strings.TrimRight(match[4], ":"), sums))
	if !l.seen[id] {
		l.seen[id] = true
		l.failures[pair]++
	}
}

// addressOf decodes the names that Trino makes of addresses for its own
// certificates, which no resolver knows: 10-12-3-47.ip, or x2001-db8--1.ip.
func addressOf(host string) string {
	encoded, isEncoded := strings.CutSuffix(strings.ToLower(host), ".ip")
	text := strings.ReplaceAll(encoded, "-", ".")
	if v6, ok := strings.CutPrefix(encoded, "x"); ok {
		text = strings.ReplaceAll(v6, "-", ":")
	}
	if address, err := netip.ParseAddr(text); isEncoded && err == nil {
		return address.String()
	}
	return host
}

// Result gives a verdict, and for each corrupt pair the command that tests it. A Trino log records
// only failures, so the verdict is never intact.
func (l *Log) Result() (*event.Summary, []ledger.Retest) {
	s := &event.Summary{Verdict: event.Incomplete}
	var retests []ledger.Retest
	for _, h := range ranked(l.failures) {
		pair := event.Pair{
			Sender:   event.Node{Name: h.sender, Address: h.sender},
			Receiver: event.Node{Name: h.receiver, Address: h.receiver},
			Verdict:  event.Corrupt, Mismatches: l.failures[h],
		}
		s.Verdict, s.Mismatches, s.Pairs = event.Corrupt, s.Mismatches+pair.Mismatches, append(s.Pairs, pair)
		retest := ledger.Retest{Sender: pair.Sender, Receiver: pair.Receiver, Reverse: h.receiver == ""}
		retest.Command = printable.Command("wireproof", "send", h.receiver, "-t", "10m")
		if retest.Reverse {
			retest.Command = printable.Command("wireproof", "send", h.sender, "-R", "-t", "10m")
		}
		retests = append(retests, retest)
	}
	if s.Verdict == event.Corrupt {
		s.Notes = append(s.Notes,
			"These are checksum failures from a Trino or Presto log, which says nothing of the pairs that worked.")
	} else {
		s.Reasons = append(s.Reasons, "the Trino or Presto log shows no damage, but cannot show that a path is intact")
	}
	if slices.ContainsFunc(retests, func(r ledger.Retest) bool { return r.Reverse }) {
		s.Notes = append(s.Notes, "PrestoDB names only the sender, and may log one failure several times. "+
			"The receiver is the node that logged it first; if one node names many senders, suspect that node.")
	}
	if pairs := ranked(l.misconfigured); len(pairs) > 0 {
		s.Notes = append(s.Notes, fmt.Sprintf("Failures that name NO_CHECKSUM, such as from %s to %s, "+
			"are not counted: they mean mixed configuration, with checksums turned off on only some nodes.",
			pairs[0].sender, pairs[0].receiver))
	}
	if l.unread > 0 {
		s.Notes = append(s.Notes,
			fmt.Sprintf("Checksum failures that name no pair of nodes are not counted; there were %d.", l.unread))
	}
	return s, retests
}

// ranked puts the pair with the most failures first.
func ranked(counts map[hosts]int64) []hosts {
	return slices.SortedFunc(maps.Keys(counts), func(a, b hosts) int {
		return cmp.Or(cmp.Compare(counts[b], counts[a]),
			cmp.Compare(a.sender, b.sender), cmp.Compare(a.receiver, b.receiver))
	})
}
