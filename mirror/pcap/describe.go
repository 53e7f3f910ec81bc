package pcap

import (
	"cmp"
	"fmt"
	"slices"
	"sort"

	"golang.org/x/sync/errgroup"

	"wireproof/internal/packet"
)

// header is what is kept of a record. The index leaves it out to save memory.
type header struct {
	record
	checksum packet.Checksum
}

// headers are in the order of the file.
type headers []*header

// of returns the header of the packet that holds s.
func (h headers) of(s segment) *header {
	return h[sort.Search(len(h), func(i int) bool { return h[i].payloadAt > s.at() })-1]
}

// records reads the file again, for the headers of some segments.
func (c *capture) records(wanted []segment) (found headers, err error) {
	if len(wanted) == 0 {
		return nil, nil
	}
	slices.SortFunc(wanted, func(a, b segment) int { return cmp.Compare(a.place, b.place) })
	err = c.scan(func(r *record) bool {
		holds := func() bool {
			return len(wanted) > 0 && r.decoded && len(r.Payload) > 0 &&
				wanted[0].at() < r.payloadAt+int64(len(r.Payload))
		}
		if holds() && wanted[0].at() >= r.payloadAt {
			h := &header{record: *r, checksum: r.Checksum()}
			h.Header, h.Payload = slices.Clone(r.Header), nil
			found = append(found, h)
			for holds() {
				wanted = wanted[1:]
			}
		}
		return len(wanted) > 0
	})
	if err == nil && len(wanted) > 0 {
		err = fmt.Errorf("%s changed while it was read", c.name)
	}
	return found, err
}

func (c *capture) copyOf(h *header) Copy {
	return Copy{
		File: c.name, Format: c.format, Number: h.number, Time: h.time, Flow: h.Flow, Seq: h.Seq, Checksum: h.checksum,
	}
}

// describe reports each change with the headers of its two packets.
func (c *comparison) describe(report func(*Damage) error) error {
	otherSide := func(found *change) int { return len(c.captures) - 1 - found.side }
	wanted, known := make([][]segment, len(c.captures)), make([]headers, len(c.captures))
	for _, found := range c.changes {
		wanted[found.side] = append(wanted[found.side], found.changed)
		wanted[otherSide(found)] = append(wanted[otherSide(found)], found.firstDiffering)
	}
	var readers errgroup.Group
	for i, f := range c.captures {
		readers.Go(func() (err error) {
			known[i], err = f.records(wanted[i])
			return err
		})
	}
	if err := readers.Wait(); err != nil {
		return err
	}
	slices.SortFunc(c.changes, func(a, b *change) int {
		return cmp.Or(cmp.Compare(b.side, a.side), cmp.Compare(a.changed.place, b.changed.place))
	})
	for _, found := range c.changes {
		up, down := c.captures[otherSide(found)], c.captures[found.side]
		sent, received := known[otherSide(found)].of(found.firstDiffering), known[found.side].of(found.changed)
		damage := &Damage{Sent: up.copyOf(sent), Received: down.copyOf(received), Basis: found.basis}
		changed := slices.Clone(down.payload(found.changed))
		original, unknown := found.rebuild(up, changed)
		damage.Original, damage.Changed, damage.Unknown = original, changed, unknown
		if err := c.readError(); err != nil {
			return err
		}
		if found.needsChecksum &&
			(received.checksum != packet.Wrong || received.ChecksumWith(original) != packet.Right) {
			c.Compared, c.Missed = c.Compared-1, c.Missed+1
			continue
		}
		c.Damaged++
		if err := report(damage); err != nil {
			return err
		}
	}
	return nil
}
