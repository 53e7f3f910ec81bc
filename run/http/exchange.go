package http

import (
	"context"
	"io"
	"net/http"
	"strconv"
	"sync"
	"time"

	"wireproof/internal/event"
)

// exchange is one request with a good signature, at the receiver.
type exchange struct {
	*request
	server *Server
	w      http.ResponseWriter
	r      *http.Request
	conn   *accepted
	// node is set once the request is known to be of an open run.
	node event.Node

	mu sync.Mutex
	// extended is when the deadlines were last moved. They move no more once the exchange is over.
	extended time.Time
	over     bool
}

// begin writes the response's header. A negative length leaves it unstated.
func (x *exchange) begin(code int, a answer, length int64) {
	a.Run, a.Number, a.Instance, a.Stop = x.Run, x.Number, x.server.instance, x.server.stopping()
	a.Node = x.node
	header := x.w.Header()
	header.Set(answerHeader, seal(x.server.receiver.Token, answerHeader, &a))
	if header["Content-Type"] == nil {
		header.Set("Content-Type", contentType)
	}
	if length >= 0 {
		header.Set("Content-Length", strconv.FormatInt(length, 10))
	}
	x.w.WriteHeader(code)
}

func (x *exchange) drain() { _, _ = io.CopyN(io.Discard, x.r.Body, maxDrained) }

// decline answers with no body.
func (x *exchange) decline(a answer) {
	x.drain()
	x.begin(http.StatusConflict, a, 0)
}

func (x *exchange) reply(r *reply) {
	r.Number = x.Number
	body, sum := encode(r)
	x.begin(http.StatusOK, answer{Reply: sum}, int64(len(body)))
	_, _ = x.w.Write(body)
}

// allow gives the next read or write about the given time.
func (x *exchange) allow(timeout time.Duration) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if now := time.Now(); !x.over && now.Sub(x.extended) > timeout/8 {
		x.extended = now
		x.setDeadline(now.Add(timeout + timeout/8))
	}
}

// endWith fails the exchange's reads and writes when ctx ends. The handler must call release.
func (x *exchange) endWith(ctx context.Context) (release func()) {
	end := func(fail bool) {
		x.mu.Lock()
		defer x.mu.Unlock()
		if fail && !x.over {
			x.setDeadline(time.Now())
		}
		x.over = true
	}
	stop := context.AfterFunc(ctx, func() { end(true) })
	return func() {
		stop()
		end(false)
	}
}

func (x *exchange) setDeadline(deadline time.Time) {
	controller := http.NewResponseController(x.w)
	_, _ = controller.SetReadDeadline(deadline), controller.SetWriteDeadline(deadline)
}
