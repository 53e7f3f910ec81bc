package web

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/transport"
	"wireproof/internal/wire"
	"wireproof/report/say"
	"wireproof/sender"
)

// siteConn is one connection to the site, which is dialled anew whenever it has
// ended. One goroutine uses it, for one request at a time.
type siteConn struct {
	client *client
	// number is 0 for the link that carries only notes.
	number  uint32
	options transport.Options

	conn         transport.Conn
	http         *http.ClientConn
	socket       event.Socket
	opened, used time.Time
	// badRecord says that TLS has found damage since the last request began.
	badRecord atomic.Bool
}

func (c *client) newSiteConn(number uint32) *siteConn {
	l := &siteConn{client: c, number: number, options: c.job.Dialer(c.node.Token).Options}
	if number > 0 {
		l.options.Tuning, l.options.OddPort = c.job.Tuning(), number%2 == 0
	}
	if number > 0 && c.Test.ClientPort > 0 {
		l.options.Port, l.options.Pinned = c.Test.ClientPort+int(number)-1, true
	}
	l.options.OnBadRecord = func(bad transport.BadRecord) {
		l.badRecord.Store(true)
		c.reportBadRecord(bad, number)
	}
	return l
}

// connect keeps a connection that can take another request.
func (l *siteConn) connect(ctx context.Context) error {
	if l.http != nil && l.http.Available() > 0 {
		return nil
	}
	l.abandon()
	dialer := l.client.job.Dialer(l.client.node.Token)
	dialer.Options, dialer.First = l.options, !l.client.reached.Load()
	if !dialer.First {
		dialer.Timeout = max(dialer.Timeout, l.client.Test.StallTimeout.Std())
	}
	if l.number > 0 {
		dialer.Reserved = nil
	}
	conn, err := dialer.Connect(ctx)
	for tries := 0; errors.Is(err, transport.ErrPortTaken) && !l.opened.IsZero() && tries < 1000; tries++ {
		dialer.Options.Port = l.client.laterPort()
		conn, err = dialer.Connect(ctx)
	}
	if err != nil {
		return err
	}
	l.client.reached.Store(true)
	l.http, err = l.client.site.speak(ctx, conn)
	if err != nil {
		_ = conn.Close()
		return err
	}
	l.conn, l.socket, l.opened, l.used = conn, transport.Describe(conn), time.Now().UTC(), time.Time{}
	return nil
}

// close is for a connection on which all went well.
func (l *siteConn) close() {
	if l.http != nil {
		_ = l.http.Close()
	}
	l.conn, l.http = nil, nil
}

// abandon is for one that has failed, perhaps at a bad TLS record.
func (l *siteConn) abandon() {
	if secured, ok := l.conn.(*transport.TLSConn); ok {
		secured.FindBadRecord()
	}
	l.close()
}

// message is a request to send. Its body is made anew for each try.
type message struct {
	*request
	body func(*watch) io.ReadCloser
	size int64
}

// exchange sends a request, and has read take the response. If it fails, so has the connection.
func (l *siteConn) exchange(ctx context.Context, m message, read func(*http.Response, *watch) error) error {
	l.badRecord.Store(false)
	for try := 1; ; try++ {
		if err := l.connect(ctx); err != nil {
			return err
		}
		idle := !l.used.IsZero() && time.Since(l.used) >= sender.ShortestTimeout
		answered, err := l.roundTrip(ctx, m, read)
		if _, declined := errors.AsType[*declined](err); err == nil || declined {
			return err
		}
		l.abandon()
		// A server may close an idle connection, or send GOAWAY, just as a request sets out.
		crossed := !answered && (idle || strings.Contains(err.Error(), "GOAWAY")) && !errors.Is(err, errStalled)
		switch {
		case l.badRecord.Load():
			return errDamaged
		case !crossed || try > 1 || ctx.Err() != nil:
			return err
		}
	}
}

var errStalled = errors.New("stalled")

func (l *siteConn) roundTrip(
	ctx context.Context, m message, read func(*http.Response, *watch) error,
) (answered bool, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	timeout := l.client.Test.StallTimeout.Std()
	w := newWatch(timeout, func() { cancel(errStalled) })
	defer w.timer.Stop()
	r := l.newRequest(ctx, m, w)
	response, err := l.http.RoundTrip(r)
	if err == nil {
		err = read(response, w)
		_ = response.Body.Close()
	} else {
		err = lost(r.Method, ending(err))
	}
	if r.Body != nil {
		_ = r.Body.Close()
	}
	l.used = time.Now()
	if err != nil && errors.Is(context.Cause(ctx), errStalled) {
		err = transport.Mark(lost(r.Method, say.NoProgress(timeout)), errStalled)
	}
	if err == nil && response.Close {
		l.close()
	}
	return response != nil, err
}

func (l *siteConn) newRequest(ctx context.Context, m message, w *watch) *http.Request {
	c, site := l.client, l.client.site
	m.Run, m.Number = c.Run, c.numbered.Add(1)
	if m.Frames != nil {
		m.Frames.Socket, m.Frames.Opened = l.socket, l.opened
	}
	// No two requests have the same URL, so a cache has no cause to answer one.
	target, own := *site.url, pathElement+m.Run+"/"+strconv.FormatUint(m.Number, 10)
	target.Path += own
	if target.RawPath != "" {
		target.RawPath += own
	}
	r := &http.Request{Method: http.MethodGet, URL: &target, Header: site.header.Clone(), Host: site.header.Get("Host")}
	r.Header.Set(requestHeader, seal(c.node.Token, requestHeader, m.request))
	if m.body != nil {
		r.Method, r.Body, r.ContentLength = http.MethodPost, m.body(w), m.size
		if r.Header["Content-Type"] == nil {
			r.Header.Set("Content-Type", contentType)
		}
		if m.Frames != nil && m.Frames.Chunked {
			r.ContentLength, r.TransferEncoding = -1, []string{"chunked"}
		}
	}
	return r.WithContext(ctx)
}

// lost is the error of a request that has no result.
func lost(method, ending string) error {
	return transport.Mark(errors.New(say.RequestLost(method, ending)), transport.ErrUnreachable)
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

// wideConn sends a body of fixed length in whole frames, where io.Copy would send 32 KiB at a time.
type wideConn struct{ net.Conn }

var copyBuffers = wire.Buffers{Size: 128 << 10}

func (c wideConn) ReadFrom(body io.Reader) (int64, error) {
	buffer := copyBuffers.Take()
	defer copyBuffers.Return(buffer)
	return io.CopyBuffer(struct{ io.Writer }{c.Conn}, body, *buffer)
}
