package run

import (
	"bytes"
	"encoding/json"
	"slices"
	"sync"
	"time"
)

const (
	// pieceSize is small, so that most pieces survive a path that damages many packets.
	pieceSize = 4 << 10
	// window is how many pieces may await their receipt.
	window = 512
)

// courier carries letters whole and in order. A faulty node's evidence has to
// leave by that node's own path, so what a mirror cannot heal is sent again.
type courier[In, Out any] struct {
	link *link[parcel]
	// nudge asks for a receipt now.
	nudge chan struct{}
	gone  latch
	// posting keeps a letter's pieces together.
	posting sync.Mutex

	mu sync.Mutex
	// room is signalled when unconfirmed shrinks or the peer is gone.
	room        sync.Cond
	unconfirmed []*parcel
	sent        uint64
	theirs      receipt
	inbox       inbox
}

func newCourier[In, Out any](l *link[parcel]) *courier[In, Out] {
	c := &courier[In, Out]{link: l, nudge: make(chan struct{}, 1), gone: newLatch(), inbox: newInbox()}
	c.room.L = &c.mu
	return c
}

// post waits while the window is full. Like a link, it does not report failure.
func (c *courier[In, Out]) post(letter *Out, enclosure []byte) {
	head, err := json.Marshal(letter)
	if err != nil {
		return
	}
	head = append(head, '\n')
	left := len(head) + len(enclosure)
	c.posting.Lock()
	defer c.posting.Unlock()
	for _, part := range [][]byte{head, enclosure} {
		for piece := range slices.Chunk(part, pieceSize) {
			left -= len(piece)
			p := &parcel{Piece: piece, Last: left == 0}
			if !c.number(p) {
				return
			}
			c.link.send(p)
		}
	}
}

func (c *courier[In, Out]) number(p *parcel) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.awaitFewerThan(window); c.gone.isOpen() {
		return false
	}
	c.sent++
	p.Number, c.unconfirmed = c.sent, append(c.unconfirmed, p)
	return true
}

func (c *courier[In, Out]) awaitFewerThan(pieces int) {
	for len(c.unconfirmed) >= pieces && !c.gone.isOpen() {
		c.room.Wait()
	}
}

// flush waits until the peer has everything, or is gone.
func (c *courier[In, Out]) flush() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.awaitFewerThan(1)
}

// finish ends this side.
func (c *courier[In, Out]) finish() {
	c.flush()
	c.sendReceipt()
	c.link.end()
}

// run delivers letters until the peer ends, or is lost, and closes the connection.
func (c *courier[In, Out]) run(deliver func(letter *In, enclosure []byte)) error {
	var beating sync.WaitGroup
	beating.Go(c.beat)
	var failure error
	err := c.link.listen(func(p *parcel) {
		if failure == nil {
			if failure = c.take(p, deliver); failure != nil {
				_ = c.link.conn.Close()
			}
		}
	}, c.countDamage)
	c.mu.Lock()
	c.gone.open()
	c.room.Broadcast()
	c.mu.Unlock()
	if failure != nil {
		err = failure
	} else if err == nil {
		_ = c.link.conn.SetWriteDeadline(time.Now().Add(c.link.patience))
		c.finish()
	}
	_ = c.link.conn.Close()
	beating.Wait()
	return err
}

// take never writes, so that two ends with full buffers cannot wait for each other.
func (c *courier[In, Out]) take(p *parcel, deliver func(*In, []byte)) error {
	c.mu.Lock()
	if p.Receipt != nil {
		c.confirm(p.Receipt)
	}
	letters, urgent, err := c.inbox.add(p, c.link.patience)
	c.mu.Unlock()
	if urgent {
		c.hurry()
	}
	for _, raw := range letters {
		head, enclosure, _ := bytes.Cut(raw, []byte("\n"))
		letter := new(In)
		if err := json.Unmarshal(head, letter); err != nil {
			return errSenseless
		}
		deliver(letter, enclosure)
	}
	return err
}
