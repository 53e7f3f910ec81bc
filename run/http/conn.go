package http

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/link/session"
	"wireproof/internal/link/transport"
	"wireproof/internal/settings"
	"wireproof/receiver/evidence"
	"wireproof/run/core"
	"wireproof/sender"
)

// connector dials the site, from before there is a run.
type connector struct {
	site   *Site
	dialer session.Dialer
	test   settings.Test
	// reached says that the site has taken a connection.
	reached atomic.Bool
	// portsTaken counts the ports of --cport beyond the first ones.
	portsTaken atomic.Int64
	badRecords evidence.BadRecords
}

// laterPort is the source port of a connection that replaces one of --cport.
func (c *connector) laterPort() int { return c.test.LaterPort(c.portsTaken.Add(1)) }

// siteConn is one connection to the site, which is dialled anew whenever it has
// ended. One goroutine uses it, for one request at a time.
type siteConn struct {
	client *client
	// direction is that of its frames. It is empty for a connection that carries only notes.
	direction event.Direction
	number    uint32
	options   transport.Options

	conn transport.Conn
	http *http.ClientConn
	// joiner is nil unless it is HTTP/1 without TLS.
	joiner       *joiner
	socket       event.Socket
	opened, used time.Time
	// borrowed says that the present connection is another siteConn's, which will close it.
	borrowed bool
	// carried says that a request has had its result on it, and bodiless that the last was to have no body.
	carried, bodiless bool
	// reached has each *backend that the present connection has led to, and badRecord says that TLS found damage on it.
	reached   *sync.Map
	badRecord *atomic.Bool
}

func (c *client) newSiteConn(number uint32, direction event.Direction) *siteConn {
	sc := &siteConn{client: c, number: number, direction: direction, options: c.dialer.Options}
	sc.options.SmallSegments = !sc.carriesFrames()
	if sc.carriesFrames() {
		sc.options.Tuning, sc.options.OddPort = core.Tuning(c.test), number%2 == 0
	}
	if sc.carriesFrames() && c.test.ClientPort > 0 {
		sc.options.Port, sc.options.Pinned = c.test.ClientPort+int(number)-1, true
	}
	return sc
}

func (sc *siteConn) carriesFrames() bool { return sc.direction != "" }

// connect keeps a connection that can take another request.
func (sc *siteConn) connect(ctx context.Context) error {
	if sc.http != nil && sc.http.Available() > 0 {
		return nil
	}
	sc.abandon()
	dialer := sc.client.dialer
	dialer.Options, dialer.First = sc.options, !sc.client.reached.Load()
	badRecord := new(atomic.Bool)
	dialer.Options.OnBadRecord = func(bad transport.BadRecord) {
		badRecord.Store(true)
		sc.client.badRecords.On(sc.number)(bad)
	}
	if !dialer.First {
		dialer.Timeout = max(dialer.Timeout, sc.client.test.StallTimeout.Std())
	}
	if sc.carriesFrames() {
		dialer.Reserved = nil
	}
	conn, err := dialer.Connect(ctx)
	for tries := 0; errors.Is(err, transport.ErrPortTaken) && !sc.opened.IsZero() && tries < 1000; tries++ {
		dialer.Options.Port = sc.client.laterPort()
		conn, err = dialer.Connect(ctx)
	}
	if err != nil {
		return err
	}
	sc.client.reached.Store(true)
	if unsent := sc.client.test.Unsent(); unsent > 0 && sc.direction == event.Forward {
		transport.LimitUnsent(conn, unsent)
	}
	sc.http, sc.joiner, err = sc.client.site.speak(ctx, conn)
	if err != nil {
		_ = conn.Close()
		return err
	}
	sc.conn, sc.socket, sc.opened, sc.used = conn, transport.Describe(conn), time.Now().UTC(), time.Time{}
	if sc.reached, sc.badRecord = new(sync.Map), badRecord; sc.carriesFrames() {
		sc.client.Opened(conn, sc.direction)
	}
	return nil
}

// streams is how many requests the connection can take at once.
func (sc *siteConn) streams(ctx context.Context) int {
	if sc.connect(ctx) != nil {
		return 1
	}
	return sc.http.Available()
}

// share lets another goroutine use the present connection. If that ends, it dials its own.
func (sc *siteConn) share() *siteConn {
	sibling := *sc
	sibling.borrowed = true
	return &sibling
}

// close is for a connection on which all went well.
func (sc *siteConn) close() {
	if sc.http != nil && !sc.borrowed {
		if sc.bodiless && isSurplus(sc.http.Err()) {
			sc.client.Doubt(surplus)
		}
		if sc.carriesFrames() {
			sc.client.AddSocket(transport.Describe(sc.conn))
		}
		_ = sc.http.Close()
	}
	sc.conn, sc.http, sc.borrowed, sc.carried, sc.bodiless = nil, nil, false, false, false
}

const surplus = "bytes followed a response that was to have no body"

// isSurplus knows the error of a connection that net/http has closed, as bytes came that no request had asked for.
func isSurplus(err error) bool {
	return err != nil && strings.Contains(err.Error(), "readLoopPeekFailLocked: %!w(<nil>)")
}

// abandon is for one that has failed, perhaps at a bad TLS record. It says whether a
// TLS server closed it without a word, as some do at a bad record.
func (sc *siteConn) abandon() (silent bool) {
	secured, overTLS := sc.conn.(*transport.TLSConn)
	if !overTLS || sc.borrowed {
		sc.close()
		return overTLS
	}
	secured.FindBadRecord()
	sc.close()
	return !secured.WasNotified()
}

// exchange sends a request, and has read take the response. If it fails, so has the connection.
// Like an application's client, it sends a request again that the end of a kept connection has crossed.
func (sc *siteConn) exchange(ctx context.Context, m message, read func(incoming) error) error {
	for try := 1; ; try++ {
		if err := sc.connect(ctx); err != nil {
			return err
		}
		kept := !sc.used.IsZero()
		idle := kept && time.Since(sc.used) >= sender.ShortestTimeout
		unanswered, err := sc.roundTrip(ctx, m, read)
		if err == nil || isDeclined(err) {
			return err
		}
		mayBeDamage := sc.abandon() && m.Frames != nil && m.body != nil
		switch {
		case sc.badRecord.Load():
			return errDamaged
		case unanswered == nil || try >= maxUses || ctx.Err() != nil || errors.Is(err, errStalled):
			return err
		case idle || wasTurnedAway(unanswered):
		case !kept || !isClosing(unanswered) || mayBeDamage:
			return err
		default:
			sc.client.Note("A kept connection closed before a request was answered, as when a proxy reloads, " +
				"and the request was sent again.")
		}
	}
}

// wasTurnedAway says that HTTP/2 vouches that a request was not acted on. net/http exports none of these errors.
func wasTurnedAway(err error) bool {
	return slices.ContainsFunc([]string{"GOAWAY", "REFUSED_STREAM", "client conn not usable", "client conn is closed"},
		func(text string) bool { return strings.Contains(err.Error(), text) })
}

// isClosing tells the end of a connection from an answer that could not be read.
func isClosing(err error) bool {
	_, failed := errors.AsType[*net.OpError](err)
	return failed || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) ||
		strings.Contains(err.Error(), "server closed idle connection")
}

var errStalled = errors.New("stalled")

// roundTrip also returns net/http's own error, if no response came.
func (sc *siteConn) roundTrip(ctx context.Context, m message, read func(incoming) error) (unanswered, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	timeout := sc.client.Test.StallTimeout.Std()
	w := newWatch(timeout, func() { cancel(errStalled) })
	defer w.timer.Stop()
	r := sc.newRequest(ctx, m, w)
	response, unanswered := sc.http.RoundTrip(r)
	if unanswered == nil {
		var in incoming
		in, err = sc.client.readHeader(m.request, response, w)
		if in.kept, in.together = !sc.used.IsZero(), sc.borrowed; err == nil {
			err = read(in)
		}
		_ = response.Body.Close()
		sc.carried = sc.carried || err == nil && m.Frames != nil
		sc.bodiless = m.Frames != nil && m.Frames.isEmpty()
	} else if errors.Is(unanswered, net.ErrClosed) && ctx.Err() == nil {
		// net/http closes a connection under a write once it has read the peer's close.
		err = lost(r.Method, ending(io.EOF))
	} else if err = lost(r.Method, ending(unanswered)); isSurplus(unanswered) {
		err = lost(r.Method, "failed: "+surplus)
	}
	if r.Body != nil {
		_ = r.Body.Close()
	}
	sc.used = time.Now()
	if err != nil && errors.Is(context.Cause(ctx), errStalled) {
		err = transport.Mark(lost(r.Method, sc.stalled(timeout)), errStalled)
	}
	if err == nil && response.Close {
		sc.close()
	}
	return unanswered, err
}

// lost is the error of a request that has no result.
func lost(method, ending string) error {
	return transport.Mark(errors.New("a "+method+" request "+ending), transport.ErrUnreachable)
}

// ending leaves out the bytes that net/http quotes, as they may be someone else's.
func ending(err error) string { return withoutQuotes(transport.Ending(err)) }

func withoutQuotes(text string) string {
	text, _, _ = strings.Cut(text, `"`)
	return strings.TrimSpace(text)
}

func handOver(conn net.Conn) func(context.Context, string, string) (net.Conn, error) {
	return func(context.Context, string, string) (net.Conn, error) { return conn, nil }
}

// stalled is the ending of a request that made no progress.
func (sc *siteConn) stalled(timeout time.Duration) string {
	ending := fmt.Sprintf("made no progress in %v", timeout)
	if sc.carriesFrames() && !sc.carried {
		// All that has crossed such a connection is the small packets of its handshake.
		ending += ", on a connection that has yet to carry a body. An MTU black hole would do that; -M 536 tests it"
	}
	return ending
}
