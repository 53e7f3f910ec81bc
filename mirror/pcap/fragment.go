package pcap

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"
	"time"

	"wireproof/internal/packet"
)

// Fragments are joined here because gopacket's defragmenters refuse those that a snap length cut, and drop a packet
// that stays incomplete. A filter on ports leaves only first fragments, and those can still be compared.

// Fragments wait only briefly for each other, so that a later packet with the same IP ID cannot complete them.
const (
	maxWaiting  = 64
	longestWait = time.Second
)

const loneFragments = "fragments of incomplete packets"

// fragments are those of one packet, in the order of their offsets.
type fragments []*record

// joiner passes records on, with each packet's fragments as one.
type joiner struct {
	waiting []fragments
	visit   func(*record)
}

func (j *joiner) add(r *record) {
	for len(j.waiting) > maxWaiting || len(j.waiting) > 0 && r.time.Sub(j.waiting[0][0].time) > longestWait {
		j.release(0)
	}
	if !r.Fragment {
		j.visit(r)
		return
	}
	fragment := *r
	fragment.Payload, fragment.joined = bytes.Clone(r.Payload), true
	i := slices.IndexFunc(j.waiting, func(f fragments) bool {
		overlaps := func(o *record) bool { return int(o.Offset) < r.end() && int(r.Offset) < o.end() }
		return f[0].Flow == r.Flow && f[0].ID == r.ID && f[0].VNI == r.VNI && !slices.ContainsFunc(f, overlaps)
	})
	if i < 0 {
		i, j.waiting = len(j.waiting), append(j.waiting, nil)
	}
	f := j.waiting[i]
	at, _ := slices.BinarySearchFunc(f, r, func(a, b *record) int { return cmp.Compare(a.Offset, b.Offset) })
	f = slices.Insert(f, at, &fragment)
	if j.waiting[i] = f; !f[len(f)-1].More && f.unbroken() == len(f) {
		j.release(i)
	}
}

func (r *record) end() int { return int(r.Offset) + r.Length }

// unbroken counts the fragments from the packet's start to the first that is missing.
func (f fragments) unbroken() (n int) {
	for end := 0; n < len(f) && int(f[n].Offset) == end; n++ {
		end = f[n].end()
	}
	return n
}

// release passes on the start of a packet, as far as it is unbroken, and then its other fragments singly.
func (j *joiner) release(i int) {
	f := j.waiting[i]
	j.waiting = slices.Delete(j.waiting, i, i+1)
	n := f.unbroken()
	if n > 0 {
		j.add(f[:n].join())
	}
	for _, r := range f[n:] {
		r.Other = loneFragments
		j.visit(r)
	}
}

// join returns a record with the number of the last fragment to arrive, as in Wireshark.
func (f fragments) join() *record {
	r, last := *f[0], f[len(f)-1]
	for _, next := range f[1:] {
		if len(r.Payload) == int(next.Offset) {
			r.Payload = append(r.Payload, next.Payload...)
		}
		r.number = max(r.number, next.number)
	}
	r.Fragment, r.More, r.Length = false, false, last.end()
	if last.More {
		r.Length++ // it is longer than what was captured, and only UDP says by how much
		if r.Protocol == packet.UDP && len(r.Payload) >= packet.UDPHeaderSize {
			r.Length = max(r.Length, int(binary.BigEndian.Uint16(r.Payload[4:])))
		}
	}
	r.Open()
	return &r
}

func (j *joiner) close() {
	for len(j.waiting) > 0 {
		j.release(0)
	}
}
