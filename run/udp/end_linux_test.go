package udp

import (
	"context"
	"testing"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/frame/payload"
	"wireproof/internal/link/control"
	"wireproof/internal/settings"
)

func TestAFollowUpEndsWithTheListenersMaxTimeAndSaysSo(t *testing.T) {
	const short = 200 * time.Millisecond
	for _, c := range []struct {
		timeLeft, lifetime time.Duration
		want               string
	}{
		{timeLeft: -time.Second, lifetime: Forever, want: errOutOfTime.Error()},
		{timeLeft: short, lifetime: Forever, want: errOutOfTime.Error()},
		{timeLeft: Forever, lifetime: short},
	} {
		lifetime, cancel := context.WithTimeout(t.Context(), c.lifetime)
		defer cancel()
		port, address := listen(t, "127.0.0.1")
		base, test := testConfig(), settings.Default()
		test.Bitrate = 10e6
		end := &End{
			Test: test, Outward: event.Reverse, Base: base, Port: port, Lifetime: lifetime,
			Payloads:   func() (payload.Source, error) { return base.Source, nil },
			AwaitBegin: func() bool { return true }, TimeLeft: func() time.Duration { return c.timeLeft },
		}
		flows := control.Flows{First: 1, Parallel: 2, Directions: []event.Direction{event.Reverse}}
		if told := end.Answer(&control.Question{OpenFlows: &flows}); told.Error != "" || told.TimeLeft != c.timeLeft {
			t.Fatalf("%+v: the flows opened with %+v", c, told)
		}
		dialer, err := Dial(t.Context(), address, end.config(flows))
		if err != nil {
			t.Fatal(err)
		}
		told := end.Answer(&control.Question{SendFlows: true})
		sent := end.Answer(&control.Question{EndFlows: true}).Datagrams.Sent
		dialer.Close()
		if told.Error != c.want || c.timeLeft < 0 && sent > 0 {
			t.Errorf("%+v: %d datagrams were sent, and the answer was %q", c, sent, told.Error)
		}
	}
}
