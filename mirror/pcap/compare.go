package pcap

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"wireproof/internal/hint"
	"wireproof/internal/packet"
)

// Copy is a packet in a capture.
type Copy struct {
	File, Format string
	// Number counts from 1, as Wireshark does.
	Number int64
	Time   time.Time
	packet.Flow
	// Seq is TCP's sequence number, as the header has it.
	Seq      uint32
	Checksum packet.Checksum
}

// Damage is a packet whose payload changed. The halves are that payload.
type Damage struct {
	Original, Changed []byte
	// Sent holds the original of the first byte that changed.
	Sent, Received Copy
	Basis          Basis
	// Unknown counts the bytes of which no original was captured. The halves are equal there.
	Unknown int
	// AfterGap says that TCP lost or gained bytes here or in a stretch before, which was not compared.
	AfterGap bool
}

// Result says how much was compared.
type Result struct {
	Files []Summary
	// Flows counts the directions of connections that both captures hold.
	Flows int64
	// Relayed says that those are different connections with the same content.
	Relayed bool
	// Compared counts the packets that had another copy, and Damaged those that differ from it.
	Compared, Damaged int64
	// Missed counts the packets of shared flows that the capture nearer their sender lacks.
	Missed int64
	Undecided
}

// Undecided counts the payload that both captures may hold, and that was not compared.
type Undecided struct {
	// Datagrams have no equal, and may or may not be another of the other capture.
	Datagrams int64
	// Unmatched counts such flows.
	Unmatched int64
	// Ends counts the TCP flows that were closed at different lengths.
	Ends int64
	// Others counts the packets that are not TCP or UDP payload and may differ, by their names.
	Others map[string]int64
}

// IsUndecided says that two captures were not shown to agree in all that both may hold.
func (r Result) IsUndecided() bool {
	return len(r.Files) == 2 && (r.Compared == 0 || r.Datagrams+r.Unmatched+r.Ends > 0 || len(r.Others) > 0 ||
		r.Files[0].Disputed != r.Files[1].Disputed)
}

// Summary is what one file holds.
type Summary struct {
	Name    string
	Packets int64
	// Cut counts the packets whose payload a snap length or a missed fragment shortened.
	Cut int64
	// Others counts the packets that are not TCP or UDP payload, by their names.
	Others map[string]int64
	// Alone counts the flows that the other capture lacks.
	Alone int64
	// Disputed counts the segments that differ from another copy in this same file.
	Disputed int64
	CutShort bool
}

// Compare calls report with each damaged packet of one capture or two, in the
// order of the files. An error from report ends it.
func Compare(inputs []Input, report func(*Damage) error) (Result, error) {
	captures, failures := make([]*capture, len(inputs)), make([]error, len(inputs))
	files := make([]*file, len(inputs))
	var readers errgroup.Group
	for i, in := range inputs {
		defer func() { files[i].close() }()
		readers.Go(func() (err error) {
			files[i], err = open(in)
			if err == nil {
				captures[i], err = index(files[i])
			}
			if err == nil {
				err = captures[i].comparable(len(inputs) == 1)
			}
			if err != nil {
				failures[i] = fmt.Errorf("%s: %w", in.Name, err)
			}
			return failures[i]
		})
	}
	if readers.Wait() != nil {
		return Result{}, errors.Join(failures...)
	}
	c := comparison{captures: captures}
	for _, f := range captures {
		c.Files = append(c.Files, Summary{
			Name: f.name, Packets: f.packets, Cut: f.cut, Others: f.otherPackets, CutShort: f.cutShort,
		})
	}
	compare := c.compareTwo
	if len(captures) == 1 {
		compare = c.compareOne
	}
	err := compare()
	if err == nil {
		err = c.describe(report)
	}
	return c.Result, cmp.Or(c.readError(), err)
}

func (c *capture) comparable(alone bool) error {
	switch {
	case slices.ContainsFunc(c.flows, (*flow).isStream) || len(c.flows) > 0 && !alone:
		return nil
	case c.cut > 0 && len(c.flows) == 0:
		return hint.With(errors.New("the snap length left no payload to compare"),
			"capture whole packets, as with tcpdump -s 0")
	case len(c.flows) > 0:
		return hint.With(errors.New("it holds only UDP, which has no retransmissions to compare"),
			"give a second capture, from another place on the path")
	case len(c.otherPackets) > 0:
		return fmt.Errorf("it holds no TCP or UDP payload that diff can read, only %s",
			strings.Join(slices.Sorted(maps.Keys(c.otherPackets)), ", "))
	case c.packets == 0:
		return errors.New("it holds no packets")
	}
	return hint.With(errors.New("it holds no TCP or UDP payload to compare"),
		"check the capture's filter, and that its snap length is whole packets, as with tcpdump -s 0")
}

type comparison struct {
	Result
	captures []*capture
	changes  []*change
}

func (c *comparison) readError() error {
	return cmp.Or(c.captures[0].err, c.captures[len(c.captures)-1].err)
}

func (c *comparison) compareOne() error {
	only := c.captures[0]
	d := only.conflicts()
	var conflicting []segment
	for _, s := range d.list {
		conflicting = append(conflicting, s.segment)
	}
	records, err := only.records(conflicting)
	if err != nil {
		return err
	}
	c.Compared = d.repeated
	c.changes = d.resolve(only, func(s segment) packet.Checksum { return records.of(s).checksum })
	return nil
}

func (c *comparison) compareTwo() error {
	captures := [2]*capture(c.captures)
	flows := [2][]*flow{captures[0].flows, captures[1].flows}
	pairs, relayed := match(captures, flows)
	if len(pairs) == 0 {
		return hint.With(fmt.Errorf("%s and %s have no flow in common", c.Files[0].Name, c.Files[1].Name),
			"capture the same traffic at both places at once, or give one file at a time")
	}
	c.Flows, c.Relayed = int64(len(pairs)), pairs[0].relayed
	known := pathOf(pairs)
	c.Unmatched = relayed + known.leftOver(pairs, flows)
	c.checkOthers(pairs, known)
	if err := c.comparePairs(pairs, known); err != nil {
		return err
	}
	for i, f := range c.captures {
		c.Files[i].Alone = int64(len(f.flows) - len(pairs))
		if len(c.changes) == 0 {
			c.Files[i].Disputed = int64(len(f.conflicts().list))
		}
	}
	return nil
}

// checkOthers counts the packets that are not TCP or UDP payload and may differ. That is no proof of damage.
func (c *comparison) checkOthers(shared []*pair, known path) {
	captures := [2]*capture(c.captures)
	pairs, _ := match(captures, [2][]*flow{captures[0].others, captures[1].others})
	equal := map[*flow]int64{}
	c.Others = map[string]int64{}
	for _, p := range pairs {
		d := pairDatagrams(captures, p, known)
		c.Others[p.flows[0].other] += int64(len(d.changed)) + max(d.undecided[0], d.undecided[1])
		equal[p.flows[0]], equal[p.flows[1]] = d.found[0], d.found[1]
	}
	// The other capture may hold a fragment as part of a whole packet.
	for side, own := range captures {
		for _, f := range own.others {
			sameHosts := func(p *pair) bool { return p.flows[side].hosts() == f.hosts() }
			if f.other == loneFragments && slices.ContainsFunc(shared, sameHosts) {
				c.Others[f.other] += int64(len(f.datagrams)) - equal[f]
			}
		}
	}
	maps.DeleteFunc(c.Others, func(_ string, n int64) bool { return n == 0 })
}

// comparePairs shares the pairs out among the processors. Each has its own windows on the files.
func (c *comparison) comparePairs(pairs []*pair, known path) error {
	ways, parts := directions(pairs), make([]comparison, min(runtime.GOMAXPROCS(0), len(pairs)))
	var taken atomic.Int64
	var workers errgroup.Group
	for n := range parts {
		part := &parts[n]
		for _, whole := range c.captures {
			part.captures = append(part.captures, &capture{window: window{file: whole.file}})
		}
		workers.Go(func() error {
			for i := int(taken.Add(1) - 1); i < len(pairs); i = int(taken.Add(1) - 1) {
				for _, found := range part.comparePair(pairs[i], ways[i].upstream, known) {
					found.side, found.basis = 1-ways[i].upstream, ways[i].basis
					part.changes = append(part.changes, found)
				}
			}
			return part.readError()
		})
	}
	err := workers.Wait()
	for _, part := range parts {
		c.Compared += part.Compared
		c.Missed += part.Missed
		c.Datagrams += part.Datagrams
		c.Ends += part.Ends
		c.changes = append(c.changes, part.changes...)
	}
	return err
}

func (c *comparison) comparePair(p *pair, upstream int, known path) (changes []*change) {
	up, down := c.captures[upstream], c.captures[1-upstream]
	sent, received := p.flows[upstream], p.flows[1-upstream]
	if !sent.isStream() {
		d := pairDatagrams([2]*capture(c.captures), p, known)
		c.Compared += d.found[1-upstream]
		c.Datagrams += max(d.undecided[0], d.undecided[1])
		c.Missed += int64(len(d.sides[1-upstream].datagrams)) - d.found[1-upstream] - d.undecided[1-upstream]
		return d.changes(upstream)
	}
	both := streams{up: up, down: down, sent: sent, received: received, shift: p.shift, reach: received.segments[0].key}
	both.aligned = sent.hasSYN && received.hasSYN
	if upstream == 1 {
		both.shift = -p.shift
	}
	for _, s := range received.segments {
		compared, found := both.next(s)
		if compared {
			c.Compared++
		} else {
			c.Missed++
		}
		if found != nil {
			changes = append(changes, found)
		}
	}
	if sent.closed && received.closed && received.fin != sent.fin+both.shift+both.grown {
		c.Ends++
	}
	return changes
}
