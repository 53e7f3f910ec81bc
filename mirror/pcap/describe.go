package pcap

import (
	"cmp"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"wireproof/internal/packet"
)

// header is what is kept of a record. The index leaves it out to save memory.
type header struct {
	record
	checksum packet.Checksum
}

// headers are those of some segments, by the segments' places in the file.
type headers map[int64]*header

func (h headers) of(s segment) *header { return h[s.at()] }

// records reads the file again, for the headers of some segments.
func (c *capture) records(segments []segment) (headers, error) {
	var wanted []int64
	for _, s := range segments {
		wanted = append(wanted, s.at())
	}
	slices.Sort(wanted)
	wanted = slices.Compact(wanted)
	found := headers{}
	if len(wanted) == 0 {
		return found, nil
	}
	_, err := c.scan(func(r *record) bool {
		from, _ := slices.BinarySearch(wanted, r.payloadAt)
		to, _ := slices.BinarySearch(wanted, r.payloadAt+int64(len(r.Payload))+1)
		if from < to && r.Other == "" {
			h := &header{record: *r, checksum: r.Checksum()}
			h.Header, h.Payload = nil, nil
			for _, at := range wanted[from:to] {
				found[at] = h
			}
		}
		return len(found) < len(wanted)
	})
	if err == nil && len(found) < len(wanted) {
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
		damage.AfterGap = found.afterGap
		changed := slices.Clone(down.payload(found.changed))
		original, unknown := found.rebuild(up, changed)
		damage.Original, damage.Changed, damage.Unknown = original, changed, unknown
		if err := c.readError(); err != nil {
			return err
		}
		c.Damaged++
		if err := report(damage); err != nil {
			return err
		}
	}
	return nil
}
