package run

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/frame"
	"wireproof/internal/link/control"
	"wireproof/internal/link/session"
	"wireproof/internal/phrase"
	"wireproof/receiver/capture"
	"wireproof/receiver/evidence"
	"wireproof/run/core"
	"wireproof/run/discard"
	"wireproof/run/stream"
	"wireproof/run/udp"
)

// The messages of a run that has a control channel:
//
//	dialler                              listener
//	running                     ->
//	                            <-       its Greeting
//	the carriers open their connections
//	file, beginning             ->
//	statuses, faults and the carriers' own calls, both ways
//	a last status, Finished     ->
//	                            <-       a last status, Final
//	a last status, Final        ->
var (
	running   = control.Service[core.Spec, core.Greeting]{Name: "run"}
	file      = control.Upload{Name: "file"}
	beginning = control.Message[control.None]{Name: "begin", Bulk: true}
	status    = control.Message[heartbeat]{Name: "status"}
	// lastStatus follows the faults that it counts.
	lastStatus = control.Message[heartbeat]{Name: "last", Bulk: true}
	fault      = control.Message[*evidence.Packed]{Name: "fault", Bulk: true}
	facts      = control.Method[control.None, event.Host]{Name: "facts"}
	// original asks for a payload that only the other end can rebuild.
	original = control.Method[core.Place, []byte]{Name: "original"}
)

type heartbeat struct {
	core.Status
	// Tick marks the end of an interval.
	Tick bool `json:",omitempty"`
}

// factsTimeout is short, as without an answer the facts from the handshake will do.
const factsTimeout = 2 * time.Second

// link is one end of a run whose two ends talk over a control channel.
type link struct {
	*core.Run
	peer      *core.Peer
	channel   *control.Channel
	recording *capture.Recording
	// streams is nil under -u, and discards wherever the damage that TCP discards cannot be seen.
	streams   *stream.Carrier
	datagrams *udp.Carrier
	discards  *discard.Watch

	forwarded atomic.Int64
	// finalWritten is what the channel had written when this end's counts became final.
	finalWritten atomic.Int64
	// peerReported is done once the peer has told of damage to the channel.
	peerReported context.Context
	onReported   context.CancelFunc
	background   sync.WaitGroup
}

// newLink leaves the carriers to its caller.
func newLink(r *core.Run, peer *core.Peer, channel *control.Channel) *link {
	l := &link{Run: r, peer: peer, channel: channel}
	l.peerReported, l.onReported = context.WithCancel(r.Connected)
	l.recording = &capture.Recording{
		Asked: r.Test.Capture, Channel: channel, Self: r.Local.Host, Peer: peer.Greeting().Host, Note: r.Note,
		Find: func(frame.StreamID) *capture.Tap { return nil },
	}
	l.recording.Serve()
	r.Forward, r.AskFacts, r.Payloads.Ask = l.forward, l.askFacts, l.askOriginal
	peer.Include(l.addChannel)
	status.Handle(channel, l.receive)
	lastStatus.Handle(channel, l.receive)
	fault.Handle(channel, l.adopt)
	facts.Handle(channel, func(control.None) (event.Host, error) { return r.Facts(), nil })
	original.Handle(channel, func(at core.Place) ([]byte, error) { return r.Payloads.Rebuild(at), nil })
	return l
}

// carrierConfigs joins the carriers to the run, and to the watch on discarded damage if there is one.
func (l *link) carrierConfigs(token session.Token) (stream.Config, udp.Config) {
	streams := stream.Config{Run: l.Run, Peer: l.peer, Channel: l.channel, Recording: l.recording}
	datagrams := udp.Config{Run: l.Run, Peer: l.peer, Channel: l.channel, Recording: l.recording, Token: token}
	if l.discards = discard.New(l.Run, l.peer, l.recording); l.discards != nil {
		streams.Watch, datagrams.Share = l.discards.Add, l.discards.Allowance
	}
	return streams, datagrams
}

// start sets the run's own goroutines going. The end of ctx drains the run.
func (l *link) start(ctx context.Context) {
	if l.Test.Capture {
		if err := l.recording.Start(); err != nil {
			l.Note(l.recording.Cannot(err))
			l.Emit(&event.Notice{Message: l.recording.Cannot(err)})
		}
	}
	l.Start(ctx)
	l.background.Go(l.listen)
	l.background.Go(l.sendStatuses)
	l.background.Go(l.reportControlDamage)
}

// listen handles the peer's messages until the channel ends, and the run's connection with it.
func (l *link) listen() {
	defer l.Disconnect()
	err := l.channel.Listen()
	loss, lost := errors.AsType[*control.Loss](err)
	// Some proxies answer a half-close by closing both ways, and lose the
	// trailer. After the peer's last message, that is no loss.
	if (!lost || loss.BetweenFrames) && l.Snapshot().Theirs.Final != nil {
		return
	}
	if !lost {
		err = errors.New("it left before the run was over")
	}
	l.LosePeer(l.peer.Node(), err)
}

func (l *link) receive(theirs heartbeat) {
	l.Receive(l.peer, theirs.Status)
	if now := l.Snapshot(); theirs.Tick && (l.Tests(l.Inward()) || now.Ours.Finished) {
		l.Tick(now.Elapsed())
	} else if theirs.Tick {
		// The counts are the peer's, so its clock gives their rate.
		l.Tick(theirs.Elapsed)
	}
}

// sendStatuses sends this end's: regularly, on each change, and at the end of each interval.
func (l *link) sendStatuses() {
	var ticks <-chan time.Time
	for begun := l.Begun(); ; {
		tick := false
		select {
		case <-l.Connected.Done():
			return
		case <-begun:
			begun, ticks = nil, time.Tick(l.Test.Interval.Std())
			continue
		case <-ticks:
			tick = l.EndsInterval(l.Snapshot().Elapsed())
		case <-l.Outdated():
		case <-time.After(control.Heartbeat):
			if l.channel.Backlogged() {
				continue
			}
		}
		ours := l.Status(l.peer)
		if ours.Final != nil {
			return
		}
		l.send(heartbeat{Status: ours, Tick: tick})
	}
}

// send gives the run up if a status cannot be sent, as the peer would never know of it.
func (l *link) send(ours heartbeat) {
	kind := status
	if ours.Finished || ours.Final != nil {
		kind, ours.Tick = lastStatus, false
	}
	if err := kind.Send(l.channel, ours); err != nil {
		l.Lose(err.Error())
	}
}

// addChannel counts the channel's bytes, and the damage that the peer's acks tell of before any report does.
func (l *link) addChannel(account *core.Account) {
	_, there := l.channel.Damaged()
	outward := account.Of(l.Outward())
	outward.Wire += cmp.Or(l.finalWritten.Load(), l.channel.Written())
	outward.Other += min(1, there)
}

// reportControlDamage reports the first, which alone counts as a mismatch.
func (l *link) reportControlDamage() {
	for found := range l.channel.FirstDamage() {
		f := evidence.FaultOf(found)
		f.Mismatch.Direction = l.Inward()
		on := core.Sockets{
			Sender:   l.peer.Greeting().Socket,
			Receiver: l.Local.Socket,
			Opened:   l.Local.Opened,
			EndToEnd: true,
		}
		l.Report(l.peer, f, on, func(f *evidence.Fault) { l.recording.Collect(f, frame.StreamID{}) })
	}
}

// forward sends the peer a fault that this end found.
func (l *link) forward(_ *core.Peer, f *evidence.Fault) {
	m := f.Mismatch
	if l.forwarded.Add(1) > 2 && l.channel.Struggling() && m.HoldsBytes() {
		// The peer has some evidence by now, and the rest would take minutes.
		m.Excerpt, m.Hosts, m.Findings = nil, nil, m.Findings[:min(1, len(m.Findings))]
	} else if fault.Send(l.channel, l.Payloads.Pack(f)) == nil {
		return
	}
	if err := fault.Send(l.channel, l.Brief(m)); err != nil {
		l.Lose(err.Error())
	}
}

func (l *link) adopt(packed *evidence.Packed) {
	if packed == nil {
		return
	}
	l.Adopt(l.peer, packed)
	if packed.Event.OnControl() && packed.Event.HoldsBytes() {
		l.onReported()
	}
}

func (l *link) askFacts() *event.Host {
	ctx, cancel := l.Within(factsTimeout)
	defer cancel()
	theirs, err := facts.Call(ctx, l.channel, control.None{})
	if err != nil {
		return nil
	}
	return &theirs
}

func (l *link) askOriginal(at core.Place) []byte {
	ctx, cancel := l.Within(l.Test.StallTimeout.Std())
	defer cancel()
	payload, _ := original.Call(ctx, l.channel, at)
	return payload
}

func (l *link) awaitPeerFinal() {
	l.Await(l.Connected, func(now core.Snapshot) bool { return now.Theirs.Final != nil })
}

// finalise waits for this end's carriers and faults, and sends its final counts.
func (l *link) finalise() {
	if l.streams != nil {
		l.streams.Close()
	}
	l.datagrams.Close()
	own := l.peer.Own()
	l.recording.Finish(own.Of(l.Outward()).Sent+own.Of(l.Inward()).Verified.Total() > 0)
	if l.discards != nil {
		l.discards.Close()
	}
	l.Finalise()
	l.finalWritten.Store(l.channel.Written())
	l.send(heartbeat{Status: l.Status(l.peer)})
}

// conclude closes the channel, and sums the run up.
func (l *link) conclude() *event.Summary {
	// Damage to an end's last messages comes after its final counts, and is still reported.
	l.channel.Flush()
	if _, there := l.channel.Damaged(); there > 0 {
		select {
		case <-l.peerReported.Done():
		case <-time.After(2 * factsTimeout):
		}
	}
	l.Faults.Wait()
	l.channel.Close()
	l.background.Wait()
	l.channel.Wait()
	if l.streams != nil {
		l.streams.Wait()
	}
	if here, there := l.channel.Damaged(); max(here, there) > 1 {
		l.Note(ControlDamaged(here + there))
	}
	summary := l.Conclude()
	if l.streams != nil {
		summary.Untested = append(summary.Untested, l.streams.Untested()...)
	}
	l.recording.Close()
	discard.Explain(summary, l.Run, l.peer, l.discards != nil)
	return summary
}

// ControlDamaged notes the control frames that the counts leave out.
func ControlDamaged(frames int64) string {
	return "The control connection had " + phrase.Counted(frames, "damaged frame") +
		". Only the first in each direction counts as a mismatch."
}
