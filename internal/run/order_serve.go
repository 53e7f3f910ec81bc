package run

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"

	"wireproof/internal/event"
	"wireproof/internal/phrase"
	"wireproof/internal/session"
)

// recruit is a receiver's side of one coordinator's connection.
type recruit struct {
	enlistment
	server  *Server
	courier *courier[instruction, News]
	file    []byte
}

// serveMesh returns only a refusal, and only before it has replied.
func (s *Server) serveMesh(conn *session.Conn, asked enlistment) error {
	if s.Once {
		return errors.New("a receiver with --once takes no part in a mesh")
	}
	open := opening{Run: asked.Mesh, Test: asked.Test, FileSize: asked.FileSize}
	if err := open.check(event.Forward); err != nil {
		return err
	}
	if err := s.allow(asked.Test); err != nil {
		return err
	}
	_ = session.Reply(conn, &reply{Instance: s.instance, Greeting: greeting{Host: event.Host{Node: event.Node{Name: s.Name}}}})
	link := newLink[parcel](conn, asked.Secret, event.Listener, asked.Test.StallTimeout.Std())
	r := &recruit{enlistment: asked, server: s, courier: newCourier[instruction, News](link)}
	// The file is the first letter, and would take three times its size to grow.
	r.courier.inbox.letter = make([]byte, 0, asked.FileSize+pieceSize)
	if err := r.serve(); err != nil {
		s.complain(fmt.Errorf("lost the coordinator at %s: %w", conn.RemoteAddr(), err))
	}
	return nil
}

// serve takes orders until the coordinator or the receiver stops, and then drains them.
func (r *recruit) serve() error {
	ctx, stop := context.WithCancel(r.server.stopping)
	defer stop()
	orders, ended := make(chan Order), make(chan error, 1)
	go func() {
		defer stop()
		ended <- r.courier.run(func(told *instruction, enclosure []byte) {
			switch {
			case told.Stop:
				stop()
			case told.File && r.file == nil:
				r.file = enclosure
			case told.Order != nil:
				select {
				case orders <- *told.Order:
				case <-ctx.Done():
				}
			}
		})
	}()
	var running sync.WaitGroup
	for {
		select {
		case order := <-orders:
			running.Go(func() { r.obey(ctx, order) })
		case <-ctx.Done():
			running.Wait()
			r.courier.finish()
			return <-ended
		}
	}
}

func (r *recruit) obey(ctx context.Context, order Order) {
	relay := &relay{recruit: r, order: order}
	summary, err := r.test(ctx, relay)
	if err != nil {
		r.server.complain(fmt.Errorf("a mesh's test of %s never began: %w", order.Address, err))
		relay.tell(&News{Failure: phrase.Cause(err)}, nil)
		return
	}
	r.server.Events.Emit(summary)
	relay.tell(&News{Summary: summary}, nil)
}

func (r *recruit) test(ctx context.Context, relay *relay) (summary *event.Summary, err error) {
	if err := r.server.admitOrder(relay); err != nil {
		return nil, err
	}
	defer func() { r.server.dismissOrder(relay, summary) }()
	if err := r.identify(ctx, relay.order); err != nil {
		return nil, err
	}
	relay.tell(&News{Reached: true}, nil)
	end, job := r.server.End, Job{Address: relay.order.Address, Test: r.Test, Parent: r.Mesh}
	if end.Events, end.Dumps = relay, relay; r.FileSize > 0 {
		job.File = r.file
	}
	return Dial(ctx, end, job)
}

// identify keeps a result from standing for the wrong pair, where an address
// means one receiver to the coordinator and another to this node.
func (r *recruit) identify(ctx context.Context, order Order) error {
	var told reply
	dialer := NewDialer(r.server.Token, r.Test)
	// The coordinator has reached that port, so it is not still being opened.
	dialer.Persist = false
	conn, err := session.Open(ctx, dialer, order.Address, func(*net.TCPConn) *request { return &request{Identify: true} }, &told)
	if err != nil {
		return err
	}
	_ = conn.Close()
	if told.Instance != order.Instance {
		return fmt.Errorf("from %s, %s is not the receiver that the coordinator reached there", r.server.Name, order.Address)
	}
	return nil
}

func (s *Server) admitOrder(order *relay) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.hasRoomFor(order.Test)
	if err == nil {
		s.orders = append(s.orders, order)
	}
	return err
}

func (s *Server) dismissOrder(order *relay, summary *event.Summary) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.orders = slices.DeleteFunc(s.orders, func(other *relay) bool { return other == order })
	if summary != nil {
		s.verdict = s.verdict.Worse(summary.Verdict)
	}
}
