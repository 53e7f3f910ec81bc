package run

import (
	"net/netip"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/frame/wire"
	"wireproof/internal/link/control"
	"wireproof/internal/link/session"
	"wireproof/internal/link/transport"
	"wireproof/internal/packet"
	"wireproof/receiver"
	"wireproof/receiver/capture"
	"wireproof/receiver/evidence"
	"wireproof/receiver/recording"
)

// captureIfAsked carries out --capture. An end that cannot says so, and the run goes on.
func (r *run) captureIfAsked() {
	if !r.Test.Capture {
		return
	}
	if err := r.recording.Start(); err != nil {
		sentence := recording.CannotCapture(r.hosts.self.Host.Node, err)
		r.state.note(sentence)
		r.events.Emit(&event.Notice{Message: sentence})
	}
}

// newSocket takes a data connection, and says how to rebuild its frames should it be captured.
func (r *run) newSocket(id control.StreamID, conn *session.Conn, peerView event.Socket) *socket {
	s := &socket{conn: conn, peerView: peerView, opened: time.Now().UTC()}
	_, bare := transport.Raw(conn.Conn)
	s.tap = &recording.Tap{Opaque: !bare, FlowSpec: capture.FlowSpec{
		Local: conn.LocalAddr().String(), Remote: conn.RemoteAddr().String(), Protocol: packet.TCP,
		Format: r.streams.formatOf(id), Lone: id.Attempt > 0, Rebuild: r.rebuilder(id.Connection),
	}}
	if !r.Test.IgnoreDiscarded {
		s.tap.OnDiscard = func(f *evidence.Fault, at wire.Mark) { r.reportDiscarded(f, at, id, s) }
	}
	return s
}

// recordDatagrams takes a flow before any frame can be on it, and again if NAT moves it.
func (r *run) recordDatagrams(connection uint32, local, remote netip.AddrPort, frames receiver.Judge) {
	if !r.Test.Capture {
		return
	}
	if frames.Rebuild == nil {
		frames.Rebuild = r.rebuilder(connection)
	}
	r.recording.Add(control.StreamID{Connection: connection}, &recording.Tap{FlowSpec: capture.FlowSpec{
		Local: local.String(), Remote: remote.String(), Protocol: packet.UDP,
		Format: frames.Format, Rebuild: frames.Rebuild,
	}})
}
