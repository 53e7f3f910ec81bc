package fleet

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/hint"
	"wireproof/internal/link/control"
	"wireproof/internal/link/transport"
	"wireproof/run"
)

// pipedNode is the program that ssh starts, on pipes in this process.
func pipedNode(t *testing.T, s setup) (*Remote, readiness) {
	t.Helper()
	nodeIn, out, err1 := os.Pipe()
	in, nodeOut, err2 := os.Pipe()
	if err := errors.Join(err1, err2); err != nil {
		t.Fatal(err)
	}
	served := make(chan error)
	go func() {
		served <- Serve(context.Background(), transport.NewPipes(nodeIn, nodeOut, "ssh"), "", time.Minute)
	}()
	greeting := fmt.Sprintln(markNode, Protocol)
	if got := string(must(io.ReadAll(io.LimitReader(in, int64(len(greeting)))))); got != greeting {
		t.Fatalf("the node began with %q", got)
	}
	channel := control.Over(transport.NewPipes(in, out, "a"), "a", time.Minute, event.Dialer)
	remote := newRemote(channel, "the ssh link to a")
	t.Cleanup(func() {
		remote.Close()
		if err := <-served; err != nil {
			t.Error(err)
		}
	})
	return remote, must(setUpNode.Call(t.Context(), channel.Channel, s))
}

// eachRunner runs a test on every kind of Runner. Each is named a.
func eachRunner(t *testing.T, test func(*testing.T, Runner)) {
	t.Helper()
	t.Run("local", func(t *testing.T) { test(t, Local{}) })
	t.Run("dialled", func(t *testing.T) { test(t, dialNode(t, startReceiver(t, "a", run.Caps{}).address)) })
	t.Run("piped", func(t *testing.T) {
		remote, _ := pipedNode(t, setup{Token: "a token", Name: "a"})
		test(t, remote)
	})
}

func TestACleanRunIsTheSameOnEveryRunner(t *testing.T) {
	eachRunner(t, func(t *testing.T, runner Runner) {
		var here user
		var reached int
		var opened, finished []int
		job := smallJob(startReceiver(t, "b", run.Caps{}).address)
		job.Parent, job.Ports = run.NewID(), must(runner.FreePorts(t.Context(), 32000, 2))
		job.Test.PayloadFile, job.File = "sample", bytes.Repeat([]byte("sample"), 1000)
		job.OnReached = func() { reached++ }
		job.OnOpened = func(flow event.Flow) { opened = append(opened, flow.SourcePort) }
		job.OnStream = func(result run.FlowResult) { finished = append(finished, result.SourcePort) }
		s := must(runner.Run(t.Context(), here.end("a"), job))
		if s.Verdict != event.Intact || s.BytesVerified != 512<<10 || s.Pairs[0].Sender.Name != "a" {
			t.Errorf("the summary is %+v", s)
		}
		slices.Sort(finished)
		if reached != 1 || !slices.Equal(opened, job.Ports) || !slices.Equal(finished, job.Ports) {
			t.Errorf("reached %d times; of %v, %v opened and %v finished", reached, job.Ports, opened, finished)
		}
		starts := eventsOf[*event.Start](&here)
		if len(starts) != 1 || starts[0].Parent != job.Parent || eventsOf[*event.Summary](&here) != nil {
			t.Errorf("the events are %+v", here.events)
		}
	})
}

func TestDamageAndItsDumpsComeFromEveryRunner(t *testing.T) {
	eachRunner(t, func(t *testing.T, runner Runner) {
		var here user
		address, _ := forward(t, startReceiver(t, "b", run.Caps{}).address, true)
		s := must(runner.Run(t.Context(), here.end("a"), smallJob(address)))
		listed := len(eventsOf[*event.Mismatch](&here))
		if s.Verdict != event.Corrupt || s.Mismatches != 2 || s.Dumps != 2 || listed != 2 || len(here.dumps) != 2 {
			t.Fatalf("%d mismatches were listed and %d dumped, and the summary is %+v", listed, len(here.dumps), s)
		}
		if dump := here.dumps[0]; len(dump.Original) != len(dump.Changed) || bytes.Equal(dump.Original, dump.Changed) {
			t.Errorf("the halves have %d and %d bytes, or are equal", len(dump.Original), len(dump.Changed))
		}
	})
}

func TestEveryRunnerDrainsARunThatIsStopped(t *testing.T) {
	eachRunner(t, func(t *testing.T, runner Runner) {
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		here := user{onEvent: when[*event.Interval](stop)}
		s := must(runner.Run(ctx, here.end("a"), endlessJob(startReceiver(t, "b", run.Caps{}).address)))
		if s.Verdict != event.Intact {
			t.Errorf("the summary is %+v", s)
		}
	})
}

func TestAnErrorKeepsItsKindAndItsHint(t *testing.T) {
	eachRunner(t, func(t *testing.T, runner Runner) {
		end := new(user).end("a")
		_, err := runner.Run(t.Context(), end, smallJob(startReceiver(t, "b", run.Caps{MaxRate: 1e6}).address))
		if err == nil || errors.Is(err, transport.ErrUnreachable) || !strings.Contains(hint.Of(err), "give -b") {
			t.Errorf("a refusal is %v, with the hint %q", err, hint.Of(err))
		}
		silent := must(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))
		defer func() { _ = silent.Close() }()
		job := smallJob(silent.Addr().String())
		job.Test.ConnectTimeout = 100e6
		_, err = runner.Run(t.Context(), end, job)
		if !errors.Is(err, transport.ErrUnreachable) || errors.Is(err, ErrLost) {
			t.Errorf("a silent receiver gives %v", err)
		}
	})
}

// when calls do at each event of one kind.
func when[E event.Event](do func()) func(event.Event) {
	return func(e event.Event) {
		if _, ok := e.(E); ok {
			do()
		}
	}
}

func TestANodeLostInMidRunLeavesWhatHadCome(t *testing.T) {
	for want, damages := range map[event.Verdict]bool{event.Incomplete: false, event.Corrupt: true} {
		link, cut := forward(t, startReceiver(t, "a", run.Caps{}).address, false)
		path, _ := forward(t, startReceiver(t, "b", run.Caps{}).address, damages)
		node := dialNode(t, link)
		var here user
		var verified int64
		here.onEvent = func(e event.Event) {
			if interval, ok := e.(*event.Interval); ok {
				verified += interval.BytesVerified
			}
			if verified > 0 && (!damages || len(here.dumps) == 2) {
				cut()
			}
		}
		s := must(node.Run(t.Context(), here.end("here"), endlessJob(path)))
		if dumps := int64(len(here.dumps)); s.Verdict != want || s.BytesVerified != verified ||
			s.Mismatches != dumps || s.Dumps != dumps || s.Pairs[0].Receiver.Name != "b" ||
			len(s.Reasons) != 1 || !strings.HasPrefix(s.Reasons[0], "lost the control connection to a") {
			t.Errorf("after %d bytes and %d dumps, the summary is %+v", verified, dumps, s)
		}
		if _, err := node.Run(t.Context(), here.end("here"), smallJob(path)); !errors.Is(err, ErrLost) {
			t.Errorf("the next run gives %v", err)
		}
		if _, err := node.FreePorts(t.Context(), 32000, 1); !errors.Is(err, ErrLost) {
			t.Errorf("a question gives %v", err)
		}
	}
}

func TestDamageBeforeTheStartStillCounts(t *testing.T) {
	seen := newPartial(smallJob("b"))
	seen.addFault(&event.Mismatch{Direction: event.Reverse, Sender: event.Node{Name: "b"}})
	s := seen.summary("lost")
	if s.Verdict != event.Corrupt || len(s.Pairs) != 2 ||
		s.Pairs[0].Receiver.Name != "b" || s.Pairs[1].Mismatches != 1 {
		t.Errorf("the summary is %+v", s)
	}
}

func TestAReceiverThatIsStoppedDrainsItsRun(t *testing.T) {
	a := startReceiver(t, "a", run.Caps{})
	here := user{onEvent: when[*event.Interval](a.stop)}
	job := endlessJob(startReceiver(t, "b", run.Caps{}).address)
	if s := must(dialNode(t, a.address).Run(t.Context(), here.end("here"), job)); s.Verdict != event.Intact {
		t.Errorf("the summary is %+v", s)
	}
}

// oneDump is a Quota.
type oneDump struct{ *user }

func (oneDump) DumpsLeft() int { return 1 }

func TestAReceiverKeepsItsOwnLogAndDumps(t *testing.T) {
	var here user
	a := startReceiver(t, "a", run.Caps{})
	address, _ := forward(t, startReceiver(t, "b", run.Caps{}).address, true)
	s := must(dialNode(t, a.address).Run(t.Context(), run.End{Events: &here, Dumps: oneDump{&here}}, smallJob(address)))
	own := eventsOf[*event.Summary](&a.user)
	if s.Mismatches != 2 || s.Dumps != 1 || len(own) != 1 || own[0].Dumps != 2 || len(a.dumps) != 2 {
		t.Errorf("the summary here is %+v, and the node has %+v", s, own)
	}
}

func TestAReceiverDialsOnlyWithinItsCaps(t *testing.T) {
	node, b := dialNode(t, startReceiver(t, "a", run.Caps{MaxRate: 1e9}).address), startReceiver(t, "b", run.Caps{})
	job, end := smallJob(b.address), new(user).end("here")
	_, err := node.Run(t.Context(), end, job)
	for _, err := range []error{err, node.Permits(t.Context(), job)} {
		if err == nil || !strings.Contains(err.Error(), "--max-rate") {
			t.Errorf("without -b: %v", err)
		}
	}
	job.Test.Bitrate = 1e9
	s := must(node.Run(t.Context(), end, job))
	if s.Verdict != event.Intact || len(eventsOf[*event.Start](&b.user)) != 1 {
		t.Errorf("with -b: %+v", s)
	}
}

func TestNodesOverPipesDialEachOther(t *testing.T) {
	a, _ := pipedNode(t, setup{Token: "made up", Name: "a", Labels: event.Labels{"zone": "x"}})
	port := must(a.FreePorts(t.Context(), 32100, 1))[0]
	_, b := pipedNode(t, setup{Token: "made up", Name: "b", Listen: true, Port: port})
	job := smallJob(fmt.Sprint("127.0.0.1:", b.Port))
	job.Instance = b.Instance
	s := must(a.Run(t.Context(), new(user).end("here"), job))
	if s.Verdict != event.Intact || s.Hosts[0].Labels["zone"] != "x" || s.Hosts[1].Node.Name != "b" {
		t.Errorf("the summary is %+v", s)
	}
}
