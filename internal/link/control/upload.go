package control

import (
	"context"
	"slices"
)

// Upload is a kind of file that goes to the other end in pieces, so that no message is large.
type Upload struct{ Name string }

func (u Upload) pieces() Message[[]byte] { return Message[[]byte]{Name: u.Name, Bulk: true} }

// Send returns when the other end has the file, is gone, or ctx has ended.
func (u Upload) Send(ctx context.Context, c *Channel, file []byte) {
	for piece := range slices.Chunk(file, 256<<10) {
		if ctx.Err() == nil && c.Err() == nil {
			_ = u.pieces().Send(c, piece) // bytes can always be encoded
		}
	}
	if len(file) > 0 {
		c.Flush()
	}
}

// Handle has Listen call take with the file, once it has the size that is expected.
func (u Upload) Handle(c *Channel, size int, take func([]byte)) {
	var file []byte
	u.pieces().Handle(c, func(piece []byte) {
		if len(piece) == 0 || len(file)+len(piece) > size {
			return
		}
		if file = append(slices.Grow(file, size-len(file)), piece...); len(file) == size {
			take(file)
		}
	})
}
