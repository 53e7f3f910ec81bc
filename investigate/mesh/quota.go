package mesh

import (
	"sync"

	"wireproof/internal/event"
	"wireproof/receiver/evidence"
)

// quota divides --max-dump-bytes, so that one bad node cannot take it all. Each dump is charged to
// both of its nodes, and a node has two allowances: one for the first dump of each of its pairs, and
// one for later dumps.
type quota struct {
	perPair      int
	total, share int64

	mu          sync.Mutex
	pairs       map[path]int
	first, rest []int64
	used        int64
	kept        int64
	// short says that a mismatch found no room.
	short bool
}

func newQuota(nodes, perPair int, bytes int64) *quota {
	return &quota{
		perPair: perPair, total: bytes, share: bytes / 8,
		pairs: map[path]int{}, first: make([]int64, nodes), rest: make([]int64, nodes),
	}
}

// usage returns the per-node usage that a pair's next dump is charged to, or nil if there is no room.
func (q *quota) usage(p path) []int64 {
	usage, limit := q.first, q.total
	if q.pairs[p] > 0 {
		usage, limit = q.rest, q.total/2
	}
	if q.pairs[p] >= q.perPair || q.used >= limit || max(usage[p.sender], usage[p.receiver]) >= q.share {
		return nil
	}
	return usage
}

// left is how many dumps of a pairing there may still be room for.
func (q *quota) left(m pairing, directions []event.Direction) (dumps int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, direction := range directions {
		if p := m.path(direction); q.usage(p) != nil {
			dumps += q.perPair - q.pairs[p]
		}
	}
	return dumps
}

// keep stores a fault's dump, if it has one and there is room.
func (q *quota) keep(store evidence.Store, p path, f *evidence.Fault) bool {
	if !q.charge(p, f) || !store.Keep(f) {
		return false
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	q.kept++
	return true
}

func (q *quota) charge(p path, f *evidence.Fault) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	usage := q.usage(p)
	q.short = q.short || usage == nil && q.pairs[p] < q.perPair
	if usage == nil || !f.HasHalves() {
		return false
	}
	// A dump is its facts and rows of hex.
	size := 8<<10 + int64(len(f.Original)+len(f.Changed))*5/2 + f.Pcapngs.Size()
	q.pairs[p]++
	q.used += size
	usage[p.sender] += size
	usage[p.receiver] += size
	return true
}
