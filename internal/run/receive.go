package run

import (
	"context"
	"errors"
	"io"

	"wireproof/internal/event"
	"wireproof/internal/payload"
	"wireproof/internal/settings"
	"wireproof/internal/wire"
	"wireproof/receiver"
)

// Read lets the watchdog see whether bytes arrive while they are waited for.
func (s *stream) Read(buffer []byte) (int, error) {
	s.reading.Store(true)
	n, err := s.conn.Read(buffer)
	s.arrived.Add(int64(n))
	s.reading.Store(false)
	return n, err
}

func (r *run) receive(ctx context.Context, s *stream) error {
	var arriving io.Reader = s
	if s.Shape == settings.SlowReader {
		arriving = receiver.Slowly(ctx, s)
	}
	source := r.supply.source()
	reader := receiver.NewReader(arriving, s.format, s.format.MarkOf(s.ID.First), r.supply.buffers, r.Test.Turn())
	for {
		frame, damage, err := reader.Next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case damage != nil:
			if err := r.examine(s, damage); err != nil {
				return err
			}
		default:
			s.verified[patternAt(source, s, frame.Mark)].Add(int64(len(frame.Payload)))
			s.carried += int64(len(frame.Payload))
		}
	}
}

func patternAt(source payload.Source, s *stream, at wire.Mark) int {
	if source == nil {
		return payload.NotGenerated
	}
	return source.PatternAt(payload.PlaceOf(s.ID.Connection, at))
}

// examine reports damage that is certain. It returns an error if the
// connection was lost, with or without damage before that.
func (r *run) examine(s *stream, damage *receiver.Damage) error {
	var ending *receiver.Ending
	if damage.EndedCleanly() {
		// The sender can call its close normal only once it has seen this one.
		s.close()
		ending = r.ask(question{Ending: &s.ID}, r.Test.StallTimeout.Std()).Ending
	}
	if ending != nil && r.hasLost() {
		// The loss made the sender stop, perhaps after this stream was cut too.
		ending.Normal = false
	}
	evidence := r.judge(s).Examine(damage, ending)
	if evidence == nil {
		return damage.Cause
	}
	s.carried += evidence.PayloadBytes
	r.reportData(s, evidence, patternAt(r.supply.source(), s, damage.Due))
	if r.Test.OnMismatch == settings.Retry && s.ID.Attempt == 0 {
		r.retryFrames(s, damage.Due.Frame, evidence.PayloadBytes)
	}
	if ending != nil && ending.Normal {
		return nil
	}
	return damage.Cause
}

func (r *run) judge(s *stream) receiver.Judge {
	judge := receiver.Judge{Format: s.format, Basis: event.BasisSeed}
	if r.FileSize > 0 {
		judge.Basis = event.BasisFile
	}
	judge.Rebuild = func(original []byte, at wire.Mark) bool {
		if source := r.supply.source(); source != nil {
			source.Fill(original, payload.PlaceOf(s.ID.Connection, at))
			return true
		}
		wanted := &frameRef{Connection: s.ID.Connection, Mark: at, Length: len(original)}
		return copy(original, r.ask(question{Original: wanted}, r.Test.StallTimeout.Std()).Payload) == len(original)
	}
	return judge
}
