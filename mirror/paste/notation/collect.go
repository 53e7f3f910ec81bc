package notation

import (
	"errors"
	"fmt"

	"wireproof/mirror/align"
)

var errOffsets = errors.New("the offsets do not add up")

// Collector joins the rows of a dump that has offsets. It notes repeats and
// spells them out only at the end, once the whole is known to be within the limit.
type Collector struct {
	// Data is the rows so far, without their repeats. They run from Start to End.
	Data       []byte
	Start, End int64
	// Starred says that the latest row repeats up to the next offset.
	Starred bool

	begun   bool
	repeats []repeat
	// width is the size of a full row, and last that of the latest.
	width, last int
}

// repeat says that the row that ends at Data[at] goes on for size more bytes.
type repeat struct{ at, size int }

// Reach takes the offset of the next row, or of the end.
func (c *Collector) Reach(offset int64) error {
	if !c.begun {
		c.Start, c.End, c.begun = offset, offset, true
	}
	skipped := offset - c.End
	switch {
	case skipped < 0 || skipped > 0 && !c.Starred:
		return fmt.Errorf("%w: %#x follows a row that ends at %#x", errOffsets, offset, c.End)
	case offset-c.Start > MaxHalf:
		return ErrTooLarge
	case skipped > 0 && skipped%int64(c.width) != 0:
		return fmt.Errorf("%w: the * before %#x is no whole number of rows", errOffsets, offset)
	case skipped > 0:
		c.repeats = append(c.repeats, repeat{len(c.Data), int(skipped)})
	}
	c.End, c.Starred = offset, false
	return nil
}

// Grew takes Data with one more row in it.
func (c *Collector) Grew(data []byte) error {
	size := len(data) - len(c.Data)
	if c.width == 0 {
		c.width = size
	}
	c.Data, c.last, c.End = data, size, c.End+int64(size)
	switch {
	case size > c.width:
		return fmt.Errorf("the row has %d bytes, and the first has %d", size, c.width)
	case c.End-c.Start > MaxHalf:
		return ErrTooLarge
	}
	return nil
}

// Short says that the latest row is not a full one.
func (c *Collector) Short() bool { return c.last < c.width }

// Star takes a line that stands for repeats of the latest row.
func (c *Collector) Star() error {
	if c.last == 0 || c.Short() {
		return errors.New("a * has no whole row before it to repeat")
	}
	c.Starred = true
	return nil
}

// Bytes returns the rows with their repeats.
func (c *Collector) Bytes() []byte {
	if len(c.repeats) == 0 {
		return c.Data
	}
	all, to, from := make([]byte, c.End-c.Start), 0, 0
	for _, rep := range c.repeats {
		to += copy(all[to:], c.Data[from:rep.at])
		// Zeros are there already, and cost no memory while they are not written.
		if run := all[to-c.width : to+rep.size]; !align.AllZero(run[:c.width]) {
			for n := c.width; n < len(run); {
				n += copy(run[n:], run[:n])
			}
		}
		to, from = to+rep.size, rep.at
	}
	copy(all[to:], c.Data[from:])
	return all
}
