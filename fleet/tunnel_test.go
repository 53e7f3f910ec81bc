package fleet

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"sync"
	"testing"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/link/control"
	"wireproof/internal/link/transport"
	"wireproof/internal/settings"
	"wireproof/run"
)

// startNode serves a node in this process, as a login would. ended waits for it to return.
func startNode(t *testing.T, name string) (h *host, ended func()) {
	t.Helper()
	near, far := net.Pipe()
	var serving sync.WaitGroup
	serving.Go(func() { _ = Serve(t.Context(), tunnelConn{far}, "", time.Minute) })
	must(bufio.NewReader(near).ReadString('\n'))
	channel := control.Over(tunnelConn{near}, name, time.Minute, event.Dialer)
	h = &host{destination: destination(name), remote: newRemote(channel, name)}
	t.Cleanup(func() { h.close(); serving.Wait() })
	h.ready = must(setUpNode.Call(t.Context(), channel.Channel, setup{Token: "a token", Name: name, Listen: true}))
	h.address = fmt.Sprint("127.0.0.1:", h.ready.Port)
	return h, serving.Wait
}

func TestARelayedNodeOutlastsItsLoginButNotItsRelay(t *testing.T) {
	first, _ := startNode(t, "first")
	second, secondEnded := startNode(t, "second")
	via, end := relay{first, newTunnels(first.remote.channel.Channel)}, new(user).end("here")
	member := enrol(t.Context(), end, run.Job{
		Address: second.address, Instance: second.ready.Instance, Test: settings.Default(),
		Transport: through{via, second.address, time.Minute},
	})
	remote := must(member.Remote, member.Failure)
	second.close()

	job := smallJob(first.address)
	job.Test.PayloadFile, job.File = "large", make([]byte, 1<<20)
	if summary := must(remote.Run(t.Context(), end, job)); summary.Verdict != event.Intact {
		t.Errorf("through the relay: %+v", summary)
	}

	first.close()
	secondEnded()
	<-remote.ended
	remote.channel.Abort()
	_, err := through{via, second.address, time.Minute}.Dial(t.Context(), transport.Options{})
	if !errors.Is(err, ErrLost) {
		t.Errorf("dialling from a lost relay: %v", err)
	}
}
