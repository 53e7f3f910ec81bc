package mesh

import (
	"sync"

	"wireproof/internal/event"
	"wireproof/internal/run"
	"wireproof/mirror"
)

// allowance shares out the room for dumps. A bad node spoils all its pairs, so
// each dump is charged to both its nodes, and a node has two shares: one for its
// pairs' first dumps, and one for the rest.
type allowance struct {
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

func newAllowance(nodes, perPair int, bytes int64) *allowance {
	return &allowance{
		perPair: perPair, total: bytes, share: bytes / 8,
		pairs: map[path]int{}, first: make([]int64, nodes), rest: make([]int64, nodes),
	}
}

// account returns the share that pays for a pair's next dump, or nil if it has no room.
func (a *allowance) account(p path) []int64 {
	account, limit := a.first, a.total
	if a.pairs[p] > 0 {
		account, limit = a.rest, a.total/2
	}
	if a.pairs[p] >= a.perPair || a.used >= limit || max(account[p.sender], account[p.receiver]) >= a.share {
		return nil
	}
	return account
}

// left is the most dumps that are worth sending from a match.
func (a *allowance) left(m match, directions []event.Direction) (dumps int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, direction := range directions {
		if p := m.path(direction); a.account(p) != nil {
			dumps += a.perPair - a.pairs[p]
		}
	}
	return dumps
}

// keep stores a mismatch's dump, if it has one and there is room, and returns its path.
func (a *allowance) keep(store run.Keeper, p path, dump *mirror.Dump) string {
	if !a.charge(p, dump) {
		return ""
	}
	file, kept := store.Keep(dump)
	if kept {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.kept++
	}
	return file
}

func (a *allowance) charge(p path, dump *mirror.Dump) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	account := a.account(p)
	if a.short = a.short || account == nil && a.pairs[p] < a.perPair; account == nil || dump == nil {
		return false
	}
	// A dump is its facts and rows of hex.
	size := 8<<10 + int64(len(dump.Original)+len(dump.Changed))*5/2
	a.pairs[p]++
	a.used += size
	account[p.sender] += size
	account[p.receiver] += size
	return true
}
