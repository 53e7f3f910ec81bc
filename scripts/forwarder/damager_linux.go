package main

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"

	"golang.org/x/sys/unix"
)

const mtu = 1500

type packet [mtu]byte

// counts narrow down: a strike may change nothing, and a change may keep the sum.
type counts struct {
	Struck  int `json:"struck"`
	Changed int `json:"changed"`
	Neutral int `json:"neutral"`
}

// totals has TCP's counts at its top level.
type totals struct {
	counts
	Datagrams counts `json:"datagrams"`
}

// damager remembers each flow's last full packet, for faults to draw on.
type damager struct {
	totals
	fault  func(segment)
	oneIn  int
	random *rand.Rand

	last map[uint32]*packet // by ports
	// latest and other are the two flows that were seen last.
	latest, other *packet
}

func newDamager(fault func(segment), oneIn int, random *rand.Rand) *damager {
	return &damager{fault: fault, oneIn: oneIn, random: random, last: map[uint32]*packet{}}
}

// transport returns a packet's protocol, and where that header begins.
func transport(data []byte) (protocol byte, start int) {
	if data[0]>>4 == 6 {
		return data[6], 40
	}
	return data[9], 4 * int(data[0]&0xf)
}

func (d *damager) visit(data []byte) {
	if len(data) != mtu {
		return
	}
	protocol, header := transport(data)
	count, start := &d.counts, header+4*int(data[header+12]>>4)
	if protocol == unix.IPPROTO_UDP {
		count, start = &d.Datagrams, header+8
	} else if protocol != unix.IPPROTO_TCP {
		return
	}
	original, ports := packet(data), binary.BigEndian.Uint32(data[header:])
	before, seen := d.last[ports]
	if !seen {
		before = new(packet)
		d.last[ports] = before
	}
	if before != d.latest {
		d.latest, d.other = before, d.latest
	}
	if seen && d.random.IntN(d.oneIn) == 0 {
		d.fault(segment{Rand: d.random, data: data, start: start, before: before, foreign: d.other})
		count.add(original[:], data)
	}
	*before = original
}

func (c *counts) add(original, changed []byte) {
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
