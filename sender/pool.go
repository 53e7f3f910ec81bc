package sender

import (
	"fmt"

	"wireproof/internal/frame/payload"
	"wireproof/internal/frame/wire"
	"wireproof/internal/settings"
)

// Pool holds the payloads of a mode that lends pages to the kernel. The kernel
// may read those pages long after the peer's ACK, so they lie outside the Go
// heap and are read-only once filled.
type Pool struct {
	pages
	replay   payload.Replay
	checksum wire.Checksum
	sums     []uint64
}

// NewPool fills a pool with every payload of replay.
func NewPool(replay payload.Replay, checksum wire.Checksum, mode settings.WriteMode) (*Pool, error) {
	p := &Pool{replay: replay, checksum: checksum, sums: make([]uint64, replay.Slots)}
	err := p.mapReadOnly(resolve(mode), replay.Slots*replay.Length, func() {
		for slot := range p.sums {
			replay.FillSlot(p.slot(slot), slot)
			p.sums[slot] = checksum.Sum(p.slot(slot))
		}
	})
	if err != nil {
		return nil, fmt.Errorf("--write %s: %w", mode, err)
	}
	return p, nil
}

func (p *Pool) slot(slot int) []byte { return p.memory[slot*p.replay.Length:][:p.replay.Length] }

func (p *Pool) payload(at payload.Place, length int) ([]byte, uint64) {
	slot := p.replay.Slot(at)
	if body := p.slot(slot)[:length]; length < p.replay.Length {
		return body, p.checksum.Sum(body)
	}
	return p.slot(slot), p.sums[slot]
}
