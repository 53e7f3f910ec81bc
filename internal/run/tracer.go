package run

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"slices"
	"syscall"
	"time"

	"wireproof/internal/control"
	"wireproof/internal/event"
	"wireproof/internal/hint"
	"wireproof/internal/session"
	"wireproof/internal/trace"
	"wireproof/internal/transport"
)

// maxProbes is the most that a receiver sends for one question.
const maxProbes = 1024

// Tracer probes the flows between this host and a receiver that has proved the
// token. Each end sends probes only to the other's address.
type Tracer struct {
	// Local and Receiver are the two ends of the flows, as this host knows them.
	Local    netip.Addr
	Receiver netip.AddrPort
	job      Job
	channel  *control.Dialled
	listened chan struct{}
}

// OpenTracer dials the job's receiver. The caller must close the tracer.
func OpenTracer(ctx context.Context, token session.Token, job Job) (*Tracer, error) {
	channel, err := control.Dial(ctx, job.Dialer(token), job.Test.StallTimeout.Std())
	if err != nil {
		return nil, err
	}
	if job.Instance != "" && channel.Instance != job.Instance {
		channel.Abort()
		return nil, fmt.Errorf("%s is not the receiver that was tested", job.Address)
	}
	if _, err := channel.Propose(ctx, &control.Message{Trace: &control.Open{Test: job.Test}}); err != nil {
		return nil, err
	}
	t := &Tracer{
		Local:    transport.AddrPort(channel.Conn.LocalAddr()).Addr(),
		Receiver: transport.AddrPort(channel.Conn.RemoteAddr()),
		job:      job, channel: channel, listened: make(chan struct{}),
	}
	go func() {
		defer close(t.listened)
		// A loss shows in the answers.
		_ = channel.Listen(func(*control.Message) {})
	}()
	return t, nil
}

// Instance is the receiver's process.
func (t *Tracer) Instance() string { return t.channel.Instance }

// Close returns how many of the channel's handshakes and frames were damaged.
func (t *Tracer) Close() (damaged int64) {
	defer time.AfterFunc(200*time.Millisecond+2*t.channel.Conn.RoundTrip, t.channel.Abort).Stop()
	t.channel.Close()
	<-t.listened
	here, there := t.channel.Damaged()
	return t.channel.Redials + here + there
}

// Prober probes from the end that sends a direction's data.
func (t *Tracer) Prober(direction event.Direction) trace.Prober {
	if direction == event.Reverse {
		return t.askReceiver
	}
	return forwardProber(t.job, t.Local, t.Receiver, t.channel.Conn.RoundTrip)
}

// forwardProber probes a job's flows from this host to its receiver.
func forwardProber(job Job, local netip.Addr, receiver netip.AddrPort, roundTrip time.Duration) trace.Prober {
	return trace.Sockets{Timeout: trace.TimeoutFor(roundTrip), Flow: func(port uint16) trace.Flow {
		return trace.Flow{
			Source: netip.AddrPortFrom(local, port), Destination: receiver, Labelled: true,
			Device: job.Test.BindDevice, TrafficClass: job.Test.TrafficClass(),
		}
	}}.Probe
}

func (t *Tracer) askReceiver(ctx context.Context, probes []trace.Probe) ([]trace.Answer, error) {
	answered := make(chan *control.Answer, 1)
	go func() {
		timeout := t.job.Test.StallTimeout.Std() + trace.MaxHops*trace.TimeoutFor(t.channel.Conn.RoundTrip)
		answered <- t.channel.Ask(control.Question{Trace: probes}, timeout)
	}()
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case answer := <-answered:
		if answer.Error != "" {
			return nil, fmt.Errorf("at the receiver: %s", answer.Error)
		} else if len(answer.Traced) != len(probes) {
			return nil, errors.New("the receiver did not answer each probe")
		}
		return answer.Traced, nil
	}
}

// serveTracer probes towards the dialler, from the port that the receiver listens
// on, until the channel ends. It returns only a refusal.
func (s *Server) serveTracer(channel *control.Channel, open control.Open, conn *session.Conn) error {
	if s.Once {
		err := errors.New("it serves one run only (--once), and tracing is another")
		return hint.With(err, "start it without --once")
	}
	if transport.Proxied(conn.Conn) {
		return errors.New("its connections come from a proxy, so its probes would not follow the data")
	}
	if err := open.Test.Validate(); err != nil {
		return err
	}
	local, dialler := transport.AddrPort(conn.LocalAddr()), transport.AddrPort(conn.RemoteAddr()).Addr()
	sockets := trace.Sockets{
		Timeout: trace.TimeoutFor(conn.RoundTrip), UDPListener: s.port.Socket(),
		Flow: func(port uint16) trace.Flow {
			return trace.Flow{
				Source: local, Destination: netip.AddrPortFrom(dialler, port),
				Device: transport.Device(conn.Conn), TrafficClass: open.Test.TrafficClass(),
			}
		},
	}
	sockets.TCPListener, _ = s.listener.(syscall.Conn)
	defer context.AfterFunc(s.stopping, channel.Abort)()
	if err := channel.Send(&control.Message{Accept: &control.Accept{}}); err != nil {
		return err
	}
	// The dialler reports a loss.
	_ = channel.Listen(func(m *control.Message) {
		if m.Question == nil {
			return
		}
		answer, err := answerProbes(s.stopping, sockets, m.Question.Trace)
		if err != nil {
			answer = &control.Answer{Error: err.Error()}
		}
		channel.Answer(m.Question, answer)
	})
	return nil
}

func answerProbes(ctx context.Context, sockets trace.Sockets, probes []trace.Probe) (*control.Answer, error) {
	senseless := func(p trace.Probe) bool {
		return p.Port < 1 || p.Port > math.MaxUint16 || p.TTL < 1 || p.TTL > trace.MaxHops
	}
	if len(probes) > maxProbes || slices.ContainsFunc(probes, senseless) {
		return nil, errors.New("the probes are too many, or out of range")
	}
	answers, err := sockets.Probe(ctx, probes)
	return &control.Answer{Traced: answers}, err
}
