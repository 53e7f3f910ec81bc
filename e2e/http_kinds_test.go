package e2e

import (
	"bufio"
	"bytes"
	"context"
	"encoding/base64"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/settings"
)

// passing is what a kindProxy knows of one request, as its response is about to go out.
type passing struct {
	request  *http.Request
	response *httpMessage
	// stored says that the response is the cache's copy, and afterEmpty that the connection's last had no body.
	stored, afterEmpty bool
	// streams counts the requests that its connection has open.
	streams int64
}

// proxyConn is the state of one connection to a kindProxy.
type proxyConn struct {
	streams atomic.Int64
	empty   atomic.Bool
}

// kindProxy is a caching reverse proxy. Its hooks, which may be nil, give it a fault.
type kindProxy struct {
	// upload gets a request's body, which came so long after its header.
	upload   func(r *http.Request, body []byte, waited time.Duration) (status int)
	download func(passing)
	cache    sync.Map
}

// start returns the proxy's URL. It speaks HTTP/1.1 and cleartext HTTP/2.
func (k *kindProxy) start(t *testing.T, address string) string {
	t.Helper()
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		k.serve(t, address, w, r)
	}))
	server.Config.ErrorLog, server.Config.Protocols = log.New(io.Discard, "", 0), new(http.Protocols)
	server.Config.Protocols.SetHTTP1(true)
	server.Config.Protocols.SetUnencryptedHTTP2(true)
	server.Config.ConnContext = func(ctx context.Context, _ net.Conn) context.Context {
		return context.WithValue(ctx, k, new(proxyConn))
	}
	server.Start()
	t.Cleanup(func() { go server.Close() })
	return server.URL
}

func (k *kindProxy) serve(t *testing.T, address string, w http.ResponseWriter, r *http.Request) {
	conn, began := r.Context().Value(k).(*proxyConn), time.Now()
	p := passing{request: r, streams: conn.streams.Add(1), response: new(httpMessage)}
	leave := sync.OnceFunc(func() { conn.streams.Add(-1) })
	defer leave()
	body, _ := io.ReadAll(r.Body)
	if k.upload != nil && len(body) > 0 {
		if status := k.upload(r, body, time.Since(began)); status != 0 {
			w.WriteHeader(status)
			return
		}
	}
	if stored, ok := k.cache.Load(r.URL.Path); ok && r.Header.Get("Range") == "" {
		*p.response, p.stored = stored.(httpMessage), true
	} else {
		*p.response = httpMessage{method: r.Method, path: r.URL.Path, header: r.Header, body: body}.forward(t, address)
	}
	if p.response.status == http.StatusOK && strings.Contains(p.response.header.Get("Cache-Control"), "public") {
		k.cache.Store(r.URL.Path, *p.response)
	}
	p.response.body = bytes.Clone(p.response.body)
	p.afterEmpty = conn.empty.Swap(p.response.status == http.StatusOK && len(p.response.body) == 0)
	if k.download != nil && r.Method == http.MethodGet && len(p.response.body) > 0 {
		k.download(p)
	}
	leave()
	maps.Copy(w.Header(), p.response.header)
	w.Header().Del("Connection")
	w.WriteHeader(p.response.status)
	_, _ = w.Write(p.response.body)
}

func flipMiddle(body []byte) { body[len(body)/2] ^= 1 }

func downloadsWhere(holds func(passing) bool) *kindProxy {
	return &kindProxy{download: func(p passing) {
		if holds(p) {
			flipMiddle(p.response.body)
		}
	}}
}

func uploadsWhere(holds func(r *http.Request, body []byte, waited time.Duration) bool) *kindProxy {
	return &kindProxy{upload: func(r *http.Request, body []byte, waited time.Duration) int {
		if !bytes.HasPrefix(body, []byte(`{"Open`)) && holds(r, body, waited) {
			flipMiddle(body)
		}
		return 0
	}}
}

// kindFault is a proxy that only one kind of request trips.
type kindFault struct {
	kind  settings.Request
	flags string
	proxy *kindProxy
	// unseen says that the damage may leave no halves.
	unseen bool
}

func kindFaults() map[string]kindFault {
	ranges := func(form func(string) bool) kindFault {
		return kindFault{kind: settings.RequestRange, proxy: downloadsWhere(func(p passing) bool {
			return p.response.status == http.StatusPartialContent && form(p.request.Header.Get("Range")) &&
				p.response.header.Get("Cache-Control") == "no-store"
		})}
	}
	coded := func(coding string) kindFault {
		return kindFault{kind: settings.RequestCoding, unseen: true, proxy: downloadsWhere(func(p passing) bool {
			return p.response.header.Get("Content-Encoding") == coding
		})}
	}
	typed := func(holds func(mediaType string, size int) bool) kindFault {
		proxy := uploadsWhere(func(r *http.Request, body []byte, _ time.Duration) bool {
			return holds(r.Header.Get("Content-Type"), len(body))
		})
		return kindFault{kind: settings.RequestTyped, proxy: proxy}
	}
	return map[string]kindFault{
		"suffix range": ranges(func(spec string) bool { return strings.Contains(spec, "=-") }),
		"open range":   ranges(func(spec string) bool { return strings.HasSuffix(spec, "-") }),
		"cached copy":  {kind: settings.RequestCache, proxy: downloadsWhere(func(p passing) bool { return p.stored })},
		"gzip":         coded("gzip"), "br": coded("br"), "zstd": coded("zstd"),
		"JSON":      typed(func(mediaType string, _ int) bool { return mediaType == "application/json" }),
		"multipart": typed(func(mediaType string, _ int) bool { return strings.HasPrefix(mediaType, "multipart/") }),
		"one byte":  typed(func(_ string, size int) bool { return size == 1 }),
		"chunked": {kind: settings.RequestChunked, proxy: uploadsWhere(
			func(r *http.Request, _ []byte, _ time.Duration) bool { return r.ContentLength < 0 })},
		"after HEAD": {kind: settings.RequestHead, proxy: downloadsWhere(func(p passing) bool { return p.afterEmpty })},
		"streams": {kind: settings.RequestStreams, flags: "--http 2", proxy: downloadsWhere(
			func(p passing) bool { return p.streams > 1 })},
		// On a busy machine any body may be late, and a pause may pass unseen.
		"pause": {kind: settings.RequestPause, proxy: uploadsWhere(
			func(r *http.Request, _ []byte, waited time.Duration) bool {
				return waited > 200*time.Millisecond && askedFor(r, `"Pause":true`)
			})},
		"large": {kind: settings.RequestLarge, flags: "--max-body 1100K", proxy: uploadsWhere(
			func(_ *http.Request, body []byte, _ time.Duration) bool { return len(body) > 1<<20 })},
	}
}

// askedFor looks into a request's signed header.
func askedFor(r *http.Request, field string) bool {
	raw, _ := base64.RawURLEncoding.DecodeString(r.Header.Get("Wireproof-Request"))
	return bytes.Contains(raw, []byte(field))
}

func TestEachKindOfRequestCatchesItsOwnFault(t *testing.T) {
	t.Parallel()
	_, address := listen(t, "receive")
	for name, c := range kindFaults() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// But for the rate and a longer time, this is the default command. It ends at the first mismatch.
			url := c.proxy.start(t, address)
			p := repeatIfPaused(func() *process { return sendTo(t, url, "-b 8M -t 100 "+c.flags) }).exits(1)
			m := await[*event.Mismatch](p)
			for _, count := range await[*event.Summary](p).Requests {
				if (count.Mismatches > 0) != (count.Kind == string(c.kind)) || m.RequestKind != string(c.kind) {
					t.Errorf("the damage is not only in %s: %v", c.kind, p)
				}
			}
			if !c.unseen {
				start(t, "diff", filepath.Join(p.Dir, *m.Dump)).exits(1).says("request " + string(c.kind))
			}
		})
	}
}

func kindsIn(s *event.Summary) (tested, untested []string) {
	for _, count := range s.Requests {
		if count.Count > 0 {
			tested = append(tested, count.Kind)
		}
	}
	for _, u := range s.Untested {
		if kind, ok := strings.CutPrefix(string(u.Kind), "request_"); ok {
			untested = append(untested, kind)
		}
	}
	return tested, untested
}

// everyKind is enough for one turn of each, however slow the machine is.
const everyKind = "-P 1 -n 5M --max-body 1100K --shape saturate "

func TestEveryKindOfRequestPassesAHealthyProxy(t *testing.T) {
	t.Parallel()
	receiver, address := listen(t, "receive", "--once")
	s := await[*event.Summary](sendTo(t, new(kindProxy).start(t, address), everyKind+"--http 2").exits(0))
	tested, untested := kindsIn(s)
	if strings.Join(tested, ",") != string(settings.RequestsOf(settings.AllRequests()...)) || untested != nil ||
		s.BytesVerified != 5<<20 || s.LargestBody <= 1<<20 || s.LargestBody > 1100<<10 {
		t.Errorf("tested %v, untested %v, in %+v", tested, untested, s)
	}
	if theirs := await[*event.Summary](receiver.exits(0)); !slices.Equal(theirs.Requests, s.Requests) {
		t.Errorf("the receiver counts %v, and the dialler %v", theirs.Requests, s.Requests)
	}
}

func TestKindsThatThePathDoesNotAllowAreUntested(t *testing.T) {
	t.Parallel()
	_, address := listen(t, "receive")
	url, _ := newHTTPProxy(t, "HTTP/1.1", func(request httpMessage) httpMessage {
		if request.header.Get("Content-Type") == "application/json" {
			return httpMessage{status: http.StatusUnsupportedMediaType}
		}
		request.header.Del("Range")
		request.header.Set("Accept-Encoding", "identity")
		return request.forward(t, address)
	})
	p := sendTo(t, url, everyKind).exits(0).says("refused a test of typed bodies", "415")
	if _, untested := kindsIn(await[*event.Summary](p)); strings.Join(untested, " ") != "range cache coding streams" {
		t.Errorf("untested %v: %v", untested, p)
	}
}

func TestOnlyTheKindsThatAreAskedForAreSent(t *testing.T) {
	t.Parallel()
	_, address := listen(t, "receive")
	url := new(kindProxy).start(t, address)
	s := await[*event.Summary](sendTo(t, url, "-P 2 -n 300K --requests range,cache").exits(0))
	if tested, _ := kindsIn(s); strings.Join(tested, " ") != "range cache" || s.BytesVerified != 300<<10 {
		t.Errorf("%+v", s)
	}
	sendTo(t, url, "--bidir=false --requests range").exits(2).says("only downloads")
}

func TestACacheableURLServesNobodyWithoutTheToken(t *testing.T) {
	t.Parallel()
	_, address := listen(t, "receive")
	var checked atomic.Bool
	url, _ := newHTTPProxy(t, "HTTP/1.1", func(request httpMessage) httpMessage {
		if strings.HasSuffix(request.path, ".bin") && !checked.Swap(true) {
			bare, moved := request, request
			bare.header, moved.path = http.Header{}, request.path+"x"
			if got := bare.forward(t, address); got.status != http.StatusForbidden || got.hasFrames() {
				t.Errorf("the bare URL got %d", got.status)
			}
			if got := moved.forward(t, address).header.Get("Cache-Control"); got != "no-store" {
				t.Errorf("the header made another URL %s", got)
			}
		}
		return request.forward(t, address)
	})
	if sendTo(t, url, "-P 1 -n 20K --requests cache").exits(0); !checked.Load() {
		t.Error("nothing was cacheable")
	}
}

// rawProxy gives each request's response, as bytes, to write. That returns false to close the connection.
func rawProxy(t *testing.T, address string, write func(conn net.Conn, r *http.Request, response []byte) bool) string {
	t.Helper()
	return "http://" + relayTo(t, address, func(h hop) {
		defer func() { _, _ = h.dialler.Close(), h.listener.Close() }()
		requests, responses := bufio.NewReader(h.dialler), bufio.NewReader(h.listener)
		for {
			r, err := http.ReadRequest(requests)
			if err != nil || r.Write(h.listener) != nil {
				return
			}
			response, err := http.ReadResponse(responses, r)
			if err != nil {
				return
			}
			var raw bytes.Buffer
			_, _ = response.Write(&raw), response.Body.Close()
			if !write(h.dialler, r, raw.Bytes()) {
				return
			}
		}
	})
}

func TestABodyAfterAHEADIsNotIntact(t *testing.T) {
	t.Parallel()
	_, address := listen(t, "receive")
	url := rawProxy(t, address, func(conn net.Conn, r *http.Request, response []byte) bool {
		if r.Method == http.MethodHead {
			response = append(response, "a body\r\n"...)
		}
		_, err := conn.Write(response)
		return err == nil
	})
	sendTo(t, url, "-R -P 1 -n 100K --shape saturate --requests head").exits(3)
}

func TestAKeptConnectionThatClosesUnderARequestEndsNoRun(t *testing.T) {
	t.Parallel()
	_, address := listen(t, "receive")
	for every, code := range map[int]int{3: 0, 1: 3} {
		var served sync.Map
		url := rawProxy(t, address, func(conn net.Conn, r *http.Request, response []byte) bool {
			count, _ := served.LoadOrStore(conn, new(int))
			if *count.(*int)++; askedFor(r, `"Frames"`) && *count.(*int)%every == 0 {
				return false
			}
			_, err := conn.Write(response)
			return err == nil
		})
		p := sendTo(t, url, "-P 1 -n 200K --max-body 16K --shape saturate --requests plain").exits(code)
		if code == 0 {
			p.says("was sent again")
		}
	}
}
