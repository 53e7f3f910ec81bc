package mesh

import (
	"sync"

	"wireproof/internal/event"
	"wireproof/internal/evidence"
)

// quota shares out the room for dumps. A bad node spoils all its pairs, so
// each dump is charged to both its nodes, and a node has two shares: one for its
// pairs' first dumps, and one for the rest.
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

// account returns the share that pays for a pair's next dump, or nil if it has no room.
func (q *quota) account(p path) []int64 {
	account, limit := q.first, q.total
	if q.pairs[p] > 0 {
		account, limit = q.rest, q.total/2
	}
	if q.pairs[p] >= q.perPair || q.used >= limit || max(account[p.sender], account[p.receiver]) >= q.share {
		return nil
	}
	return account
}

// left is the most dumps that are worth sending from a pairing.
func (q *quota) left(m pairing, directions []event.Direction) (dumps int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, direction := range directions {
		if p := m.path(direction); q.account(p) != nil {
			dumps += q.perPair - q.pairs[p]
		}
	}
	return dumps
}

// keep stores a fault's dump, if it has one and there is room.
func (q *quota) keep(store evidence.Store, p path, f *evidence.Fault) {
	if q.charge(p, f) && store.Keep(f) {
		q.mu.Lock()
		defer q.mu.Unlock()
		q.kept++
	}
}

func (q *quota) charge(p path, f *evidence.Fault) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	account := q.account(p)
	q.short = q.short || account == nil && q.pairs[p] < q.perPair
	if account == nil || !f.HasHalves() {
		return false
	}
	// A dump is its facts and rows of hex.
	size := 8<<10 + int64(len(f.Original)+len(f.Changed))*5/2 + f.Pcapngs.Size()
	q.pairs[p]++
	q.used += size
	account[p.sender] += size
	account[p.receiver] += size
	return true
}
