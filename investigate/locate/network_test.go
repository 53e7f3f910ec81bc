package locate

import (
	"context"
	"math"
	"math/rand/v2"
	"net/netip"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"wireproof/internal/trace"
	"wireproof/investigate"
)

// network is a Path through simulated routers. It runs on synctest's clock.
type network struct {
	random *rand.Rand
	salt   uint64
	// tiers are the routers at each hop. A router passes flows to any of the next
	// tier's, or in a tree only to those whose index leads back to its own.
	tiers [][]*router
	tree  bool
	// inbound gives a router an address for each link into it, and scattered has
	// the last one answer from any of them.
	inbound, scattered bool
	// nat gives each connection and probe a route of its own.
	nat bool
	// loss is the share of answers that are lost.
	loss   float64
	faults []*fault
	// backFault damages the data that goes back, and the quotes from this hop on.
	backFault int
	// bytesPerSecond is what all flows share.
	bytesPerSecond float64

	began         time.Time
	ports, probes int
	unanswered    int
	sent          int64
}

type router struct {
	tier, index int
	silent      bool
	// mute routers quote no payload, and garbling ones quote it wrongly.
	mute, garbling bool
	// speed scales what its flows carry.
	speed float64
	// clamping routers lower their flows' MSS, below what faults strike.
	clamping bool
	limit    *rate.Limiter
}

// fault damages what leaves a router, or only what leaves it for next. With no
// router it is in a host.
type fault struct {
	at, next *router
	// early is a fault in the sending host, and a sparing one leaves probes alone.
	early, sparing bool
	// queues has the fault touch one flow in so many, by a hash of its own.
	queues uint64
	// oneIn counts packets, and burst is the mismatches that each damaged one makes.
	oneIn float64
	burst int64
	// The fault is on for on in every period, if that is set.
	on, period, phase time.Duration
}

func newNetwork(seed uint64, widths ...int) *network {
	n := &network{random: rand.New(rand.NewPCG(seed, 1)), bytesPerSecond: 1e9 / 8, began: time.Now()}
	n.salt = n.random.Uint64()
	for tier, width := range widths {
		var routers []*router
		for index := range width {
			routers = append(routers, &router{tier: tier, index: index, speed: 1, limit: rate.NewLimiter(1, 6)})
		}
		n.tiers = append(n.tiers, routers)
	}
	return n
}

func (n *network) hash(key uint64, stage int) uint64 {
	return rand.NewPCG(key*0x9e3779b97f4a7c15^n.salt, uint64(stage+1)*0xbf58476d1ce4e5b9).Uint64()
}

func (n *network) key(port int) uint64 {
	if n.nat {
		return n.random.Uint64()
	}
	return uint64(port)
}

func (n *network) route(key uint64) []*router {
	route := make([]*router, len(n.tiers))
	for i, tier := range n.tiers {
		index := int(n.hash(key, i) % uint64(len(tier)))
		if n.tree && i > 0 && len(tier) >= len(n.tiers[i-1]) {
			width := len(n.tiers[i-1])
			index = index/width*width + route[i-1].index
		}
		route[i] = tier[index]
	}
	return route
}

// address is 10.TIER.INDEX.LINK.
func (n *network) address(key uint64, route []*router, tier int) netip.Addr {
	link := 0
	if n.scattered && tier == len(route)-1 && tier > 0 {
		link = int(n.hash(key, -2) % uint64(len(n.tiers[tier-1])))
	} else if n.inbound && tier > 0 {
		link = route[tier-1].index
	}
	return netip.AddrFrom4([4]byte{10, byte(tier), byte(route[tier].index), byte(link)})
}

func (n *network) touches(f *fault, key uint64, route []*router) bool {
	return (f.at == nil || slices.Contains(route, f.at)) && (f.next == nil || slices.Contains(route, f.next)) &&
		(f.queues == 0 || n.hash(key, -3)%f.queues == 0)
}

// onFor is how long the fault has been on, after so long.
func (f *fault) onFor(elapsed time.Duration) time.Duration {
	if f.period == 0 {
		return elapsed
	}
	elapsed += f.phase
	periods := int64(elapsed / f.period)
	return time.Duration(periods)*f.on + min(f.on, elapsed%f.period)
}

// chance is the share of packets that are damaged between two times.
func (f *fault) chance(from, to time.Duration) float64 {
	return float64(f.onFor(to)-f.onFor(from)) / float64(to-from) / f.oneIn
}

func (n *network) NewPort(context.Context) (int, error) {
	n.ports++
	return 61000 + n.ports, nil
}

func (n *network) Send(_ context.Context, round investigate.Round) ([]investigate.Carried, int64, error) {
	const frame = 127 << 10
	time.Sleep(20 * time.Millisecond)
	total := min(float64(round.Bytes)*float64(len(round.Ports)), n.bytesPerSecond*round.Limit.Seconds())
	from, took := time.Now(), time.Duration(total/n.bytesPerSecond*float64(time.Second))
	time.Sleep(took)
	n.sent += int64(total)
	keys, speeds, sum := make([]uint64, len(round.Ports)), make([]float64, len(round.Ports)), 0.0
	for i, port := range round.Ports {
		keys[i], speeds[i] = n.key(port), 0.5+n.random.Float64()
		for _, r := range n.route(keys[i]) {
			speeds[i] *= r.speed
		}
		sum += speeds[i]
	}
	var streams []investigate.Carried
	for i, port := range round.Ports {
		s := investigate.Carried{Port: port, From: from, To: time.Now(), MSS: 1448}
		clamped := slices.ContainsFunc(n.route(keys[i]), func(r *router) bool { return r.clamping })
		if clamped {
			s.MSS = 1200
		}
		frames := int64(math.Ceil(total * speeds[i] / sum / frame))
		for _, f := range n.faults {
			if !round.Back && !clamped && n.touches(f, keys[i], n.route(keys[i])) {
				perPacket := f.chance(from.Sub(n.began), from.Sub(n.began)+took)
				n.strike(&s, frames, perPacket*frame/packetSize, max(1, f.burst))
			}
		}
		if round.Back && n.backFault > 0 {
			n.strike(&s, frames, 1, 1)
		}
		slices.SortFunc(s.Hits, time.Time.Compare)
		s.Mismatches = min(s.Mismatches, frames)
		s.BytesVerified = (frames - s.Mismatches) * frame
		streams = append(streams, s)
	}
	return streams, int64(total), nil
}

func (n *network) strike(s *investigate.Carried, frames int64, perFrame float64, burst int64) {
	gap := func() float64 { return n.random.ExpFloat64() / perFrame }
	for at := gap(); at < float64(frames); at = math.Floor(at+1) + gap() {
		s.Hits = append(s.Hits, s.From.Add(time.Duration(float64(s.To.Sub(s.From))*at/float64(frames))))
		s.Mismatches += burst
	}
}

func (n *network) Probe(_ context.Context, probes []trace.Probe) ([]trace.Answer, error) {
	answers, waited := make([]trace.Answer, len(probes)), map[int]time.Duration{}
	longest := time.Millisecond
	// Probes that go out together reach a router in any order.
	for _, i := range n.random.Perm(len(probes)) {
		answers[i] = n.answer(probes[i])
		if !answers[i].From.IsValid() {
			n.unanswered++
			waited[probes[i].Port] += trace.TimeoutFor(0)
			longest = max(longest, waited[probes[i].Port])
		}
	}
	n.probes += len(probes)
	time.Sleep(longest)
	return answers, nil
}

func (n *network) answer(probe trace.Probe) trace.Answer {
	if probe.TTL > len(n.tiers) {
		return trace.Answer{From: netip.MustParseAddr("192.0.2.2"), Arrived: true}
	}
	key := n.key(probe.Port)
	route := n.route(key)
	r := route[probe.TTL-1]
	if r.silent || !r.limit.Allow() || n.random.Float64() < n.loss {
		return trace.Answer{}
	}
	answer := trace.Answer{From: n.address(key, route, r.tier)}
	if !probe.Filled || r.mute {
		return answer
	}
	damaged := r.garbling || n.backFault > 0 && probe.TTL >= n.backFault && n.random.IntN(2) == 0
	for _, f := range n.faults {
		passed, now := f.early || f.at != nil && f.at.tier < r.tier, time.Since(n.began)
		damaged = damaged || passed && !f.sparing && n.touches(f, key, route) &&
			n.random.Float64() < f.chance(now, now+1)
	}
	answer.Quote = trace.Intact
	if damaged {
		answer.Quote = trace.Damaged
	}
	return answer
}
