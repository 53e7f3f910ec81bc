//go:build lab

package lab

import (
	"syscall"
	"testing"
	"time"

	"wireproof/internal/event"
)

// A real Prometheus scrapes a watch of six nodes and a seventh that never answers.
func TestPrometheusHasOneAlertForABadNIC(t *testing.T) {
	l := New(t)
	c := newClos(l, 2, 3, 2)
	nodes := []string{"127.0.0.1:9"}
	for _, h := range c.hosts {
		h.Receive()
		nodes = append(nodes, h.IP)
	}
	server := startPrometheus(l, c.laptop, "watch")
	p := c.laptop.Wireproof("watch", line(nodes),
		"--metrics 127.0.0.1:9100 --log log --daily 100G -n 1M -P 4 -l 16K --connect-timeout 1s --max-dumps 2")
	server.await(`count(wireproof_last_verified_timestamp_seconds > 0) == 6`)
	server.await(`ALERTS{alertname="WireproofNodeNotVerified", node="127.0.0.1:9"}`)
	server.await(`absent(ALERTS{alertname="WireproofWatchDown"})`)
	p.Want(!server.has(`wireproof_suspect or ALERTS{alertname="WireproofSuspect"}`))

	damageTestData(c.hosts[4], 20)
	server.await(`wireproof_suspect{kind="sender", name="db5"} == 1`)
	server.await(`ALERTS{alertname="WireproofSuspect", alertstate="firing"}`)
	c.laptop.Sh(get, "-o metrics http://127.0.0.1:9100/metrics; promtool check metrics <metrics")
	c.laptop.Wireproof("recheck", p.Path("log")).Exits(1)

	c.hosts[4].Mend()
	server.await(`absent(wireproof_suspect)`)
	p.Want(server.has(`count(count_over_time(ALERTS{alertname="WireproofSuspect"}[1h])) == 1`))
	p.Signal(syscall.SIGTERM)
	p.Exits(0)
	for _, e := range Events[*event.Watch](p) {
		for _, change := range e.Changes {
			l.Log(e.Time.Format(time.TimeOnly), change.Text)
		}
	}
	server.await(`ALERTS{alertname="WireproofWatchDown", job="wireproof"}`)
}

// The bytes are counted at the interfaces, and so include the logins.
func TestWatchOverSSHKeepsToItsBudget(t *testing.T) {
	const daily, rounds = 128 << 20, 16
	l := New(t)
	l.Token = ""
	c := newClos(l, 1, 3, 0)
	ssh := c.laptop.SSH()
	for _, h := range c.hosts {
		ssh.Serve(h, h.Name)
	}
	ssh.Install(c.hosts...)
	p := ssh.Wireproof("watch db1 db2 db3 --daily 128M")
	s := First[*event.Summary](p)
	p.Signal(syscall.SIGTERM)
	p.Exits(0).Want(s.Verdict == event.Intact, len(s.Pairs) == 3)
	for _, h := range c.hosts {
		sent := l.Atoi(h.Sh("sed -n 's/^ *" + h.Ports[0].Device + "://p' /proc/net/dev | awk '{print $9}'"))
		l.Logf("%s sent %d bytes", h.Name, sent)
		p.Want(sent*(rounds+1) <= daily, sent*rounds > daily*3/4)
	}
}
