//go:build lab

package lab

import (
	"fmt"
	"net"
	"regexp"
	"slices"
	"strings"
	"testing"

	"wireproof/internal/event"
)

// bothEnds sends from alpha to beta, and wants one exit code of both.
func bothEnds(alpha, beta *Host, code int, flags string) []*Process {
	alpha.lab.Helper()
	receiver := beta.Receive("--once")
	return []*Process{alpha.Wireproof("send", beta.IP, "-i 0", flags).Exits(code), receiver.Exits(code)}
}

func TestVethIsIntactAndBothEndsKnowBothInterfaces(t *testing.T) {
	alpha, beta := linked(New(t))
	for _, p := range bothEnds(alpha, beta, 0, "-t 1 -b 200M") {
		s := p.Summary()
		p.Want(s.Verdict == event.Intact, s.BytesVerified > 0, s.BytesVerified == s.BytesSent)
		p.Want(All(s.Hosts, func(h event.Host) bool { return h.TCPChecksumErrors != nil && *h.TCPChecksumErrors == 0 }))
		Equal(p, Sorted(s.Hosts, func(h event.Host) string {
			return fmt.Sprintf("%s %s %s %d %d", h.Node.Name, h.Interface, h.Driver, h.MTU, h.MSS)
		}), []string{"alpha alpha-0 veth 1500 1448", "beta beta-0 veth 1500 1448"})
	}
}

// Linux lets connections to different places share a port, but only if it chooses the port itself.
func TestVethDialsWhenEverySourcePortHasAConnection(t *testing.T) {
	l := New(t)
	alpha, beta := linked(l)
	alpha.Sysctl("net.ipv4.ip_local_port_range=20000 20031")
	beta.Receive("--listen :20166")
	for range 32 {
		l.Must(alpha.Do(func() error {
			conn, err := net.Dial("tcp", beta.IP+":20166")
			if err == nil {
				l.Cleanup(func() { _ = conn.Close() })
			}
			return err
		}))
	}
	bothEnds(alpha, beta, 0, "-n 1M")
}

func TestVethDamageLeavesEvidenceAtBothEnds(t *testing.T) {
	alpha, beta := linked(New(t))
	alpha.Filter("postrouting", "meta l4proto tcp meta length > 1400", Every(50), Overwrite)
	for _, p := range bothEnds(alpha, beta, 1, "") {
		Equal(p, Suspects(p.Summary()), []string{"pair alpha>beta"})
		m := First[*event.Mismatch](p)
		p.Want(strings.HasPrefix(m.Sender.Address, alpha.IP+":"), m.Receiver.Address == beta.IP+":20165")
		p.Want(slices.ContainsFunc(m.Findings, func(f event.Finding) bool {
			return f.Kind == event.Overwritten && f.Length <= 4
		}))
		diff := alpha.Start("wireproof diff", p.Path("wireproof-dumps/*")).Exits(1)
		diff.Want(regexp.MustCompile("de ad|be ef").MatchString(diff.Output()))
	}
}
