//go:build linux

package lab

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math/rand/v2"

	"golang.org/x/sys/unix"
)

const mtu = 1500

type fullPacket [mtu]byte

// Counts narrow down: a strike may change nothing, and a change may keep the sum.
type Counts struct{ Struck, Changed, Neutral int }

// damager applies a fault to some packets. It remembers each flow's last full packet, for the fault to draw on.
type damager struct {
	segments, datagrams Counts

	fault  Fault
	oneIn  int
	random *rand.Rand

	last map[uint32]*fullPacket // by ports
	// latest and other are the two flows that were seen last.
	latest, other *fullPacket
}

func newDamager(fault Fault, oneIn int) *damager {
	return &damager{
		fault: fault, oneIn: cmp.Or(oneIn, 25), random: rand.New(rand.NewPCG(1, 0)), last: map[uint32]*fullPacket{},
	}
}

// transport returns a packet's protocol, and where that header begins.
func transport(data []byte) (protocol byte, start int) {
	if data[0]>>4 == 6 {
		return data[6], 40
	}
	return data[9], 4 * int(data[0]&0xf)
}

func (d *damager) visit(data []byte) {
	if d.fault == nil || len(data) != mtu {
		return
	}
	protocol, header := transport(data)
	count, start := &d.segments, header+4*int(data[header+12]>>4)
	if protocol == unix.IPPROTO_UDP {
		count, start = &d.datagrams, header+8
	} else if protocol != unix.IPPROTO_TCP {
		return
	}
	original, ports := fullPacket(data), binary.BigEndian.Uint32(data[header:])
	before, seen := d.last[ports]
	if !seen {
		before = new(fullPacket)
		d.last[ports] = before
	}
	if before != d.latest {
		d.latest, d.other = before, d.latest
	}
	if seen && d.random.IntN(d.oneIn) == 0 {
		d.fault(Packet{Rand: d.random, Data: data, Start: start, before: before, foreign: d.other})
		count.add(original[:], data)
	}
	*before = original
}

func (c *Counts) add(original, changed []byte) {
	c.Struck++
	if !bytes.Equal(original, changed) {
		c.Changed++
		if sum(original) == sum(changed) {
			c.Neutral++
		}
	}
}

// sum is TCP's arithmetic, over an even number of bytes.
func sum(data []byte) (total int) {
	for i := 0; i < len(data); i += 2 {
		total += int(binary.BigEndian.Uint16(data[i:]))
	}
	return total % 0xffff
}
