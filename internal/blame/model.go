package blame

import (
	"math"
	"math/rand/v2"
	"slices"

	"wireproof/internal/event"
)

const (
	// maxDamaged bounds the damaged flows that are weighed. Past it, a sample of the pairs stands for all.
	maxDamaged = 4096
	// maxClean is about how many clean flows a wide cause is measured against. Past it, a sample stands for all.
	maxClean = 1 << 16

	// A place may be only part of one that the test cannot see, such as a node of a rack whose switch is hidden.
	// That rival is taken to have unseenWidth times the flows, and to be so many times as likely beforehand:
	// unseenOdds, or tracedOdds where traces show the network around the place.
	unseenWidth = 3
	unseenOdds  = 0.3
	tracedOdds  = 0.03
)

// cause is a set of flows, and all the places that have just those.
type cause struct {
	places []place
	holds  func(*flow) float64
	// prior is a log.
	prior float64
	// damaged has a bit for each of the model's damaged flows that it may hold.
	damaged bitset
	// flows, bytes and mismatches are those that it is expected to hold.
	flows, bytes, mismatches float64
	// spared weighs its clean flows, and unseen those of its unseen rival.
	spared, unseen *spared
	// fits remembers how well it explains parts of its damage.
	fits map[string]*fit
}

func (c *cause) kind() event.SuspectKind { return c.places[0].kind }

// model is the evidence, made ready for weighing.
type model struct {
	*catalogue
	*grid
	damaged []*flow
	damage  []*damage
	// clean has the clean flows for wide causes. Each untraced one stands for so many.
	clean     []*flow
	standsFor float64
	// cleanAt has all the clean flows of each node.
	cleanAt [][]*flow
	// causes begins with the one that holds every flow.
	causes []*cause
}

// modelOf returns nil if nothing was damaged.
func modelOf(e *Evidence) *model {
	flows := weighable(e)
	if !slices.ContainsFunc(flows, (*flow).damaged) {
		return nil
	}
	timing := e.expose()
	m := &model{catalogue: catalogueOf(e), cleanAt: make([][]*flow, len(e.nodes))}
	m.standsFor = max(1, float64(len(flows))/float64(max(maxClean, 16*len(e.nodes))))
	var bytes, logBytes float64
	random := rand.New(rand.NewPCG(1, 1))
	for _, f := range flows {
		if bytes += f.bytes; f.damaged() {
			m.damaged, logBytes = append(m.damaged, f), logBytes+math.Log(max(leastBytes, f.bytes/f.count))
			continue
		}
		for _, node := range slices.Compact([]nodeID{f.sender, f.receiver}) {
			m.cleanAt[node] = append(m.cleanAt[node], f)
		}
		if f.route != nil || random.Float64()*m.standsFor < 1 {
			m.clean = append(m.clean, f)
		}
	}
	m.grid = newGrid(timing, bytes, math.Exp(logBytes/float64(len(m.damaged))))
	for _, f := range m.damaged {
		m.damage = append(m.damage, m.damageOf(f))
	}
	m.findCauses()
	return m
}

// weighable lists the flows that carried anything, of as many pairs as maxDamaged allows.
func weighable(e *Evidence) (flows []*flow) {
	var damaged float64
	traced := map[ends]bool{}
	for i := range e.flows {
		if f := &e.flows[i]; f.route != nil {
			traced[f.ends] = true
		} else if f.damaged() {
			damaged++
		}
	}
	for i := range e.flows {
		f := &e.flows[i]
		draw := float64(mix(uint64(f.sender)<<32|uint64(f.receiver))) / math.MaxUint64
		if (f.bytes > 0 || f.damaged()) && (draw*damaged <= maxDamaged || traced[f.ends]) {
			flows = append(flows, f)
		}
	}
	return flows
}

// mix is a hash.
func mix(n uint64) uint64 { return rand.NewPCG(n, n).Uint64() }

// findCauses weighs the clean flows of each candidate, and joins those that have the same flows.
func (m *model) findCauses() {
	var everywhere risk
	same := map[uint64]*cause{}
	for _, p := range append(m.candidates(m.damaged), m.groups()...) {
		holds, logPeers := m.define(p)
		c := &cause{holds: holds, prior: never, damaged: newBitset(len(m.damaged)), fits: map[string]*fit{}}
		if first := remember(same, m.signature(holds), c); first != c && p.scope.Value == byDamage {
			continue // it is a place that is known by a better name
		} else if first != c {
			c = first
		} else {
			k := m.measure(c, p)
			if m.causes = append(m.causes, c); p.kind == event.SuspectUnplaced {
				everywhere = k
			}
			others := min(1, (unseenWidth-1)*c.flows/m.causes[0].flows)
			c.spared, c.unseen = m.spare(&k), m.spare(k.plus(&everywhere, others))
		}
		c.places, c.prior = append(c.places, p), logSum(c.prior, math.Log(priorOf(p.kind))-logPeers)
	}
}

func priorOf(kind event.SuspectKind) float64 {
	for _, k := range kinds {
		if k.SuspectKind == kind {
			return k.prior
		}
	}
	return 0
}

// signature is the same for causes that have the same flows, as far as routes tell.
func (m *model) signature(holds func(*flow) float64) (hash uint64) {
	for _, flows := range [][]*flow{m.damaged, m.clean} {
		for i, f := range flows {
			if in := holds(f); in == 1 || in > 0 && f.route == nil {
				hash = mix(hash + 2*uint64(i) + uint64(in))
			}
		}
		hash++
	}
	return hash
}

// measure fills in what a cause holds, and returns the risk that its clean flows ran.
func (m *model) measure(c *cause, p place) risk {
	for i, f := range m.damaged {
		if in := c.holds(f); in > 0 {
			c.damaged.set(i)
			c.flows, c.bytes = c.flows+in*f.count, c.bytes+in*f.bytes
			c.mismatches += in * float64(f.mismatches)
		}
	}
	var clean exposure
	flows, standsFor := m.clean, m.standsFor
	if p.kind == event.SuspectPair || isNode(p.kind) {
		flows, standsFor = m.cleanAt[p.sender], 1
	}
	for _, f := range flows {
		if in, times := c.holds(f), standsFor; in > 0 {
			if f.route != nil {
				times = 1
			}
			clean.add(f, in, times)
			c.flows, c.bytes = c.flows+in*times*f.count, c.bytes+in*times*f.bytes
		}
	}
	return m.riskOf(&clean)
}

func isRoute(kind event.SuspectKind) bool {
	return kind == event.SuspectHop || kind == event.SuspectLink
}

func isNode(kind event.SuspectKind) bool {
	return kind == event.SuspectSender || kind == event.SuspectReceiver || kind == event.SuspectNode
}

func (m *model) unseenOdds(p place) float64 {
	if isNode(p.kind) && m.isRacked(p.sender) || p.hop.answered() || p.scope.Key == byFirstHop {
		return tracedOdds
	}
	return unseenOdds
}

// fit is how well a cause explains some damaged flows.
type fit struct {
	damage
	// weight is the log of prior times likelihood. Of that, seen is the part that is not its unseen rival's.
	weight, seen float64
}

func (m *model) fit(c *cause, flows bitset) *fit {
	if known := c.fits[string(flows)]; known != nil {
		return known
	}
	f := &fit{weight: c.prior}
	for i := range flows.all {
		f.add(m.damage[i], 1)
		f.weight += m.damaged[i].count * math.Log(c.holds(m.damaged[i]))
	}
	own := c.spared.likelihood(&f.damage)
	both := logSum(own, math.Log(m.unseenOdds(c.places[0]))+c.unseen.likelihood(&f.damage))
	f.weight, f.seen = f.weight+both, math.Exp(own-both)
	c.fits[string(flows)] = f
	return f
}

// bitset is a set of small numbers.
type bitset []byte

func newBitset(size int) bitset { return make(bitset, (size+7)/8) }

func (b bitset) set(i int) { b[i/8] |= 1 << (i % 8) }

func (b bitset) all(yield func(int) bool) {
	for at, bits := range b {
		for i := 0; bits>>i != 0; i++ {
			if bits>>i&1 != 0 && !yield(8*at+i) {
				return
			}
		}
	}
}

// take moves to a new set the members that are also in wanted. It returns nil if there are none.
func (b bitset) take(wanted bitset) bitset {
	taken, some := make(bitset, len(b)), byte(0)
	for i := range b {
		taken[i] = b[i] & wanted[i]
		b[i], some = b[i]&^taken[i], some|taken[i]
	}
	if some == 0 {
		return nil
	}
	return taken
}
