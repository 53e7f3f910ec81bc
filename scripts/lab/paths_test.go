//go:build lab

package lab

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"wireproof/internal/event"
)

// These cases try to make wireproof lie on bad paths. Their time limits follow from a link's rate,
// and not from the processor's. docs/measurements.md has the method.

// badPath is hosts around one router, with packets of one MTU. What the router changes arrives.
type badPath struct{ near, router, far *Host }

func newBadPath(l *Lab) badPath {
	b := badPath{router: l.Router("router")}
	b.near, b.far = b.attach("near"), b.attach("far")
	return b
}

func (b badPath) attach(name string) *Host {
	l := b.router.lab
	h := l.Host(name)
	l.Link(h, b.router)
	h.Features("tso off gso off")
	l.Route()
	return h
}

// limit shapes each of the router's links.
func (b badPath) limit(rate string, queue time.Duration) badPath {
	for _, port := range b.router.Ports {
		port.Limit(rate, fmt.Sprint(queue.Milliseconds(), "ms"))
	}
	return b
}

// threeNodes adds two hosts to the far one, and returns the addresses of their receivers.
func (b badPath) threeNodes() (addresses string) {
	for _, h := range []*Host{b.far, b.attach("second"), b.attach("third")} {
		h.Receive()
		addresses += " " + h.IP
	}
	return addresses
}

// sendCorrupt wants equal counts at both ends, and a dump of damaged data at the dialler.
func (b badPath) sendCorrupt(flags string) *Process {
	b.near.lab.Helper()
	receiver := b.far.Receive("--once")
	p := b.near.Wireproof("send", b.far.IP, flags).Exits(1)
	ours, theirs := p.Summary(), receiver.Exits(1).Summary()
	Equal(p, []int64{ours.Mismatches, ours.BytesVerified}, []int64{theirs.Mismatches, theirs.BytesVerified})
	p.Dumped()
	return p
}

func TestPathThatIsSlow(t *testing.T) {
	type link struct {
		rate  string
		queue time.Duration
		flags string
	}
	TimedTable(t, map[string]link{
		"1mbit":             {"1mbit", 400 * time.Millisecond, ""},
		"1mbit -R":          {"1mbit", time.Second, "-R"},
		"10mbit":            {"10mbit", 50 * time.Millisecond, ""},
		"10mbit --mirror":   {"10mbit", time.Second, "--mirror"},
		"2mbit --shape all": {"2mbit", 300 * time.Millisecond, "--shape all"},
	}, func(l *Lab, c link) {
		b := newBadPath(l).limit(c.rate, c.queue)
		b.far.Receive()
		p := b.near.Wireproof("send", b.far.IP, c.flags).Exits(0)
		l.Logf("%v, %.2f Mbit/s verified", p.Took, float64(p.Summary().BytesVerified)*8e-6/p.Summary().Seconds)
		// TCP's back-off can hold a lost tail for seconds. Full buffers would hold it for most of a minute.
		p.Want(p.Took <= 20*time.Second)
	})
}

// Each case is the size past which every packet is damaged, and flags.
func TestPathThatDamagesEveryPacket(t *testing.T) {
	Each(t, []string{"1400", "400", "400 -R", "1400 --on-mismatch continue"}, func(l *Lab, c string) {
		size, flags, _ := strings.Cut(c, " ")
		b := newBadPath(l).limit("5mbit", 100*time.Millisecond)
		b.router.Filter("forward", "meta l4proto tcp meta length >", size, "@th,1600,8 set 0xa5")
		p := b.sendCorrupt(flags)
		besidesPayload := p.Summary().WireBytes - p.Summary().BytesSent
		l.Logf("%v, %d mismatches, %d bytes besides the payload", p.Took, p.Summary().Mismatches, besidesPayload)
		if strings.Contains(flags, "continue") {
			p.Want(p.Took <= 20*time.Second)
		} else {
			p.Want(p.Took <= 10*time.Second, besidesPayload < 1<<20)
		}
	})
}

// strikeAnySize damages one packet in 50 early in its payload, where handshakes have their bytes.
var strikeAnySize = "meta l4proto tcp " + OneIn(50) + " @th,400,8 set 0xa5"

func TestPathThatDamagesHandshakesToo(t *testing.T) {
	Each(t, []string{"-R=false", "-R"}, func(l *Lab, direction string) {
		b := newBadPath(l).limit("20mbit", 100*time.Millisecond)
		b.router.Filter("forward", strikeAnySize)
		b.sendCorrupt(direction)
	})
}

func TestPathOfASlowMesh(t *testing.T) {
	b := newBadPath(New(t))
	nodes := b.threeNodes()
	b.limit("2mbit", time.Second).near.Wireproof("mesh", nodes).Exits(0)
}

func TestPathOfAMeshWithANoisySender(t *testing.T) {
	b := newBadPath(New(t))
	nodes := b.threeNodes()
	b.limit("20mbit", 100*time.Millisecond).router.Filter("forward", "ip saddr", b.far.IP, strikeAnySize)
	p := b.near.Wireproof("mesh -t 2", nodes).Exits(1)
	p.Want(len(p.Summary().Suspects) == 1 && p.Summary().Suspects[0].Sender != nil)
	Equal(p, p.Summary().Suspects[0].Sender.Name, "far")
}

// proxyByHAProxy passes port 8000 on to the host's receiver.
func proxyByHAProxy(h *Host, timeout, serverOptions string) {
	h.HAProxy(8000, fmt.Sprintf(`listen path
		bind :8000
		timeout client %s
		timeout server %[1]s
		server receiver 127.0.0.1:20165 %s`, timeout, serverOptions))
}

// A proxy that times out may get through or not, and must raise no alarm.
func TestPathWithAProxyThatTimesOut(t *testing.T) {
	Each(t, []string{
		"haproxy -R -n 4M", "nginx -R -n 4M", "haproxy -n 4M", "nginx -n 4M",
		"haproxy -R", "nginx --bidir", "nginx -R -b 50k", "haproxy -b 50k",
	}, func(l *Lab, c string) {
		proxy, flags, _ := strings.Cut(c, " ")
		b := newBadPath(l).limit("5mbit", 400*time.Millisecond)
		b.far.Receive()
		if proxy == "haproxy" {
			proxyByHAProxy(b.far, "2s", "")
		} else {
			b.far.Nginx(8000, `stream { server {
				listen 8000; proxy_pass 127.0.0.1:20165; proxy_timeout 2s; proxy_buffer_size 1m; } }`)
		}
		p := b.near.Wireproof("send", b.far.IP+":8000", flags).Exits(0, 3)
		s := p.Summary()
		l.Log(s.Verdict, s.Reasons)
		p.Want(s.Via == b.far.IP+":8000")
		p.Want(flags != "-R -n 4M" || s.Verdict == event.Intact || Mentions(s.Reasons, "time-out"))
	})
}

func TestPathWithAProxyThatWithholdsTheLastBytes(t *testing.T) {
	Each(t, []string{"-R=false", "-R"}, func(l *Lab, direction string) {
		b := newBadPath(l).limit("5mbit", 400*time.Millisecond)
		b.far.Receive()
		b.far.Inject("127.0.0.1 --listen :8000 --kind truncated")
		p := b.near.Wireproof("send", b.far.IP+":8000", "-n 2M", direction).Exits(1)
		Equal(p, firstKind(First[*event.Mismatch](p).Diagnosis), event.Truncated)
	})
}

func TestPathWithAnUnexpectedProxyHeader(t *testing.T) {
	Each(t, []string{"send-proxy", "send-proxy-v2"}, func(l *Lab, option string) {
		b := newBadPath(l)
		b.far.Receive()
		proxyByHAProxy(b.far, "10s", option)
		p := b.near.Wireproof("send", b.far.IP+":8000")
		p.Want(!strings.Contains(wantError(p, "PROXY protocol"), "damaged"))
	})
}

func TestPathWithoutTimestampsReusesItsSourcePorts(t *testing.T) {
	Each(t, []string{"-R=false", "-R"}, func(l *Lab, direction string) {
		b := newBadPath(l)
		b.far.Sysctl("net.ipv4.tcp_timestamps=0")
		b.far.Receive()
		for range 3 {
			b.near.Wireproof("send", b.far.IP, "-n 1M --cport 30000", direction).Exits(0)
		}
	})
}

// Neither datagrams nor a capture may take loss, or what offloads do to packets, for damage.
func TestPathThatIsQuiet(t *testing.T) {
	Each(t, []string{
		"on clean -u", "on lossy -u", "off clean -u", "off lossy -u",
		"on clean --capture", "on lossy --capture", "off clean --capture", "off lossy --capture",
	}, func(l *Lab, c string) {
		words := strings.Fields(c)
		offloads, lossy, flag := words[0], words[1] == "lossy", words[2]
		b := newBadPath(l)
		b.near.Offloads(offloads)
		b.far.Offloads(offloads)
		if lossy {
			b.router.Filter("forward", "meta l4proto { tcp, udp }", OneIn(50), "drop")
		}
		b.far.Receive()
		b.near.Wireproof("send", b.far.IP, "-t 3 -b 50M --bidir", flag).Exits(0)
	})
}
