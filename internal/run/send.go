package run

import (
	"context"
	"errors"
	"io"
	"time"

	"wireproof/receiver"
	"wireproof/sender"
)

func (r *run) send(ctx context.Context, s *stream) error {
	source, pool, err := r.supply.forSending()
	if err != nil {
		return err
	}
	trailer, err := sender.Send(ctx, s.conn.TCPConn, sender.Stream{
		Format: s.format, Connection: s.ID.Connection, First: s.ID.First, Bytes: s.Bytes,
		Source: source, Pool: pool, Pacer: r.supply.pacer, Buffers: r.supply.buffers, Turn: r.Test.Turn(),
		Shape: s.Shape, Mode: r.Test.Write, WriteSize: int(r.Test.WriteSize),
	}, &s.sent)
	s.carried = s.sent.Payload.Load()
	if !s.sent.Closed.Load() {
		return err
	}
	if err == nil {
		err = sender.AwaitClose(s.conn.TCPConn)
	}
	s.ending = &receiver.Ending{Trailer: trailer, Normal: err == nil}
	if errors.Is(err, sender.ErrStrayBytes) {
		return err
	}
	// Every byte has left, so the receiver alone knows whether all arrived.
	return nil
}

// endingOf answers a receiver that met EOF before the trailer. A stream that
// is still being written was cut; one that closed normally lost its tail.
func (r *run) endingOf(id streamID) *receiver.Ending {
	s := r.stream(id)
	if s == nil || !s.sending {
		return nil
	}
	if !s.sent.Closed.Load() {
		r.abandon(s, fate(io.EOF))
		return nil
	}
	select {
	case <-s.done.opened:
		return s.ending
	case <-time.After(r.Test.StallTimeout.Std() / 2):
		return nil
	}
}
