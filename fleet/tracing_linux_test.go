package fleet

import (
	"strings"
	"testing"

	"wireproof/internal/event"
	"wireproof/internal/link/session"
	"wireproof/internal/trace"
	"wireproof/run"
)

func TestEveryRunnerProbesBothWays(t *testing.T) {
	eachRunner(t, func(t *testing.T, runner Runner) {
		b := startReceiver(t, "b", run.Caps{})
		tracer := must(runner.Trace(t.Context(), new(user).end("a"), smallJob(b.address)))
		defer tracer.Close()
		if ends := tracer.Ends(); ends.Receiver.String() != b.address || ends.Instance == "" {
			t.Errorf("the ends are %+v", ends)
		}
		probes := []trace.Probe{{Port: must(runner.FreePorts(t.Context(), 32200, 1))[0], TTL: 1}}
		for _, direction := range []event.Direction{event.Forward, event.Reverse} {
			if answers := must(tracer.Probe(t.Context(), direction, probes)); !answers[0].Arrived {
				t.Errorf("%s: the answer is %+v", direction, answers)
			}
		}
	})
}

func TestANodeProbesOnlyAReceiverThatHasProvedTheToken(t *testing.T) {
	b := startReceiver(t, "b", run.Caps{})
	ctx, end, job := t.Context(), new(user).end("a"), smallJob(b.address)
	stranger, _ := pipedNode(t, setup{Token: "another token", Name: "c"})
	_, err := stranger.Trace(ctx, end, job)
	if err == nil || !strings.Contains(err.Error(), session.ErrWrongToken.Error()) {
		t.Errorf("with another token: %v", err)
	}

	node := dialNode(t, startReceiver(t, "a", run.Caps{}).address)
	must(node.Run(ctx, end, job))
	flows := []event.Flow{must(node.Tested(ctx, b.address, event.Forward))}
	routes := must(node.Routes(ctx, end, job, flows))
	if len(routes) != 1 || routes[0].SourcePort != flows[0].SourcePort {
		t.Errorf("the node that dialled it traced %+v", routes)
	}
	if _, err := stranger.Routes(ctx, end, job, flows); err == nil || err.Error() != errNotTested.Error() {
		t.Errorf("a node that never dialled it gives %v", err)
	}
	if _, err := node.Tested(ctx, b.address, event.Reverse); err == nil {
		t.Error("a direction that was not tested has a connection")
	}
}
