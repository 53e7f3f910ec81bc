//go:build lab

package lab

import (
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"wireproof/internal/event"
)

// The benchmarks measure the figures in the docs. scripts/measure runs them, each once.
var (
	hostCount  = flag.Int("hosts", 0, "how many hosts, if not 100 for Mesh and 20 for SSH")
	roundCount = flag.Int("rounds", 3, "how many times each figure is measured")
	seconds    = flag.Int("seconds", 2, "how long each run sends")
	moreFlags  = flag.String("flags", "", "more flags for Mesh")
)

// medianOfRounds measures once in each round.
func medianOfRounds(measure func() float64) float64 {
	var values []float64
	for range *roundCount {
		values = append(values, measure())
	}
	return median(values)
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

func gigabitsPerSecond(p *Process) float64 {
	s := p.Exits(0).Summary()
	return float64(s.BytesVerified) * 8e-9 / s.Seconds
}

// cpuSeconds is what a process that has exited took, with its children.
func cpuSeconds(p *Process) float64 {
	return (p.ProcessState.UserTime() + p.ProcessState.SystemTime()).Seconds()
}

// BenchmarkMesh times a mesh on one switch against its plan, and fails past 1.3 times that.
func BenchmarkMesh(b *testing.B) {
	l := Alone(b)
	l.Timeout = time.Hour
	m := newMesh(l, cmp.Or(*hostCount, 100))
	p := m.run(fmt.Sprint("-b 1M -t ", *seconds), *moreFlags).Exits(0)
	plan, atNodes := First[*event.Plan](p), 0.0
	for _, receiver := range m.receivers {
		receiver.Stop()
		atNodes += cpuSeconds(receiver)
	}
	ratio := p.Took.Seconds() / plan.Seconds
	fmt.Printf("%d nodes: %.1f s for a plan of %.1f s, ratio %.3f\n",
		len(m.nodes), p.Took.Seconds(), plan.Seconds, ratio)
	fmt.Printf("CPU time: %.0f ms a pair at its two nodes; %.2f s at the coordinator\n",
		1000*atNodes/float64(plan.Pairs*plan.Repeat), cpuSeconds(p))
	if ratio > 1.3 {
		b.Error("the ratio is past 1.3")
	}
}

// BenchmarkSSH times --ssh from the command to its plan. The hosts share this machine's processors.
func BenchmarkSSH(b *testing.B) {
	l := Alone(b)
	f := newBareFleet(l, cmp.Or(*hostCount, 20))
	var aliases string
	for i := range f.vms {
		aliases += fmt.Sprintf("vm%d\n", i+1)
	}
	measure := func(which string) {
		var cpu []float64
		took := medianOfRounds(func() float64 {
			began := time.Now()
			p := f.Wireproof("mesh --rounds 1 -P 1 -n 1K --nodes", l.File("hosts", aliases)).Exits(0)
			cpu = append(cpu, cpuSeconds(p))
			return First[*event.Plan](p).Time.Sub(began).Seconds()
		})
		fmt.Printf("%d hosts that %s: %.2f s to the plan, %.2f CPU seconds here\n",
			len(f.vms), which, took, median(cpu))
	}
	measure("each get a copy")
	f.Install(f.vms...)
	measure("have wireproof")
}

// BenchmarkStreams measures the rates of the stream transports, in runs of 1 s.
func BenchmarkStreams(b *testing.B) {
	l := Alone(b)
	h := l.Host("local")
	tcp, socket := h.Receive("--listen 127.0.0.1:0").Address(), h.Receive("--listen unix:"+l.Dir()+"/socket").Address()
	const oneWay = "send -t 1 --bidir=false --shape saturate"
	connect := tcp + " --proxy-command 'wireproof connect %h:%p'"
	for _, way := range [][2]string{
		{"TCP", tcp}, {"a Unix socket", socket}, {"wireproof connect", connect}, {"the same with -R", connect + " -R"},
	} {
		rate := medianOfRounds(func() float64 { return gigabitsPerSecond(h.Wireproof(oneWay, way[1])) })
		fmt.Printf("%s: %.2f Gbit/s\n", way[0], rate)
	}
}

// BenchmarkHTTP compares the verified rate through nginx with the rate at which wrk moves unverified bodies
// through it. Runs alternate, each with 16 connections, and wrk's bodies have the mean size of wireproof's.
func BenchmarkHTTP(b *testing.B) {
	l := Alone(b)
	h := l.Host("local")
	sink := l.Dir() + "/sink"
	l.Must(goBuild(sink, "./scripts/sink"))
	h.Serve(9002, sink, "127.0.0.1:9002")
	h.Receive("--listen 127.0.0.1:9001")
	h.Nginx(8080, `http { server { listen 127.0.0.1:8080;
		location /verified/ { proxy_pass http://127.0.0.1:9001; }
		location /unverified/ { proxy_pass http://127.0.0.1:9002; } } }`)
	for _, download := range []bool{false, true} {
		var sizes, ours, theirs []float64
		for range *roundCount {
			p := h.Wireproof(fmt.Sprintf("send %s/verified -t %d -i 0 -R=%t", nginxURL, *seconds, download),
				"--shape saturate --requests plain")
			ours = append(ours, gigabitsPerSecond(p))
			requests := regexp.MustCompile("in ([0-9,]+) requests").FindStringSubmatch(line(p.Summary().Notes))
			p.Want(requests != nil)
			size := int(p.Summary().WireBytes) / l.Atoi(strings.ReplaceAll(requests[1], ",", ""))
			sizes, theirs = append(sizes, float64(size)), append(theirs, wrkRate(h, size, download))
		}
		fmt.Printf("%s of %.0f KiB: wireproof %.2f Gbit/s, wrk %.2f Gbit/s, ratio %.2f\n",
			map[bool]string{false: "uploads", true: "downloads"}[download],
			median(sizes)/1024, median(ours), median(theirs), median(ours)/median(theirs))
	}
}

// wrkRate is the Gbit/s of bodies of one size.
func wrkRate(h *Host, size int, download bool) float64 {
	script := "function done(s) print('rate', math.floor((s.requests - s.errors.status) * 8 * %[1]d / s.duration)) end"
	answerSize := size
	if !download {
		script, answerSize = script+"\nwrk.method, wrk.body = 'POST', string.rep('x', %[1]d)", 0
	}
	_, megabits, _ := strings.Cut(h.Sh(fmt.Sprintf("wrk -t 1 -c 16 -d %d -s %s %s/unverified/%d",
		*seconds, h.lab.File("wrk.lua", fmt.Sprintf(script, size)), nginxURL, answerSize)), "rate\t")
	return float64(h.lab.Atoi(megabits)) / 1000
}

// BenchmarkLocate has one router, picked at random, damage 1 packet in 1,000. Each round is one trial.
func BenchmarkLocate(b *testing.B) {
	for _, routes := range []int{4, 8, 16} {
		b.Run(fmt.Sprint(routes), func(b *testing.B) {
			e := unprivilegedECMP(Alone(b), routes)
			for _, target := range []string{e.Beta.IP, e.Beta.Target6()} {
				locateTrials(e, target, e.Beta)
				locateTrials(e, target+" -R", e.Alpha)
			}
		})
	}
}

func locateTrials(e *ECMP, words string, victim *Host) {
	var right, wrong int
	var times, mebibytes []float64
	for range *roundCount {
		e.Left.Reseed(1 + rand.IntN(1<<15))
		e.Right.Reseed(1 + rand.IntN(1<<15))
		bad := e.Branches[rand.IntN(len(e.Branches))]
		bad.Damage(victim, 1000)
		p := e.Alpha.Wireproof("locate", words, "--max-dumps 0").Exits(0, 1)
		bad.Mend()
		found, bytes := First[*event.Locate](p), int64(0)
		if namesRouters(found, bad) {
			right++
		} else if len(found.SuspectHops) > 0 {
			wrong++
		}
		for _, flow := range found.Flows {
			bytes += flow.BytesVerified
		}
		times, mebibytes = append(times, p.Took.Seconds()), append(mebibytes, float64(bytes>>20))
	}
	fmt.Printf("%d routes, %s: right %d of %d, wrong %d, median %.0f s, longest %.0f s, median %.0f MiB\n",
		len(e.Branches), words, right, *roundCount, wrong, median(times), slices.Max(times), median(mebibytes))
}
