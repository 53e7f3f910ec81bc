package e2e

import (
	"bytes"
	"compress/gzip"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"wireproof/internal/event"
)

const fewBodies = "-P 2 -n 600K --max-body 64K --bidir=false --shape saturate --requests plain,chunked "

// bodyChange gets a message to change, and an earlier one of the run.
type bodyChange func(m *httpMessage, earlier httpMessage)

func flipBit(m *httpMessage, _ httpMessage) { m.body[100] ^= 1 }

func compress(m *httpMessage, _ httpMessage) {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write(m.body)
	_ = w.Close()
	m.body = packed.Bytes()
	m.header.Set("Content-Encoding", "gzip")
}

// changing has a proxy change the third body of frames, in whichever direction it goes.
func changing(t *testing.T, address string, change bodyChange) func(httpMessage) httpMessage {
	var (
		mu   sync.Mutex
		seen []httpMessage
	)
	pass := func(m *httpMessage) {
		mu.Lock()
		defer mu.Unlock()
		if !m.hasFrames() {
			return
		}
		seen = append(seen, *m)
		if len(seen) == 3 {
			change(m, seen[0])
		}
	}
	return func(request httpMessage) httpMessage {
		pass(&request)
		if request.status != 0 {
			return request
		}
		response := request.forward(t, address)
		pass(&response)
		return response
	}
}

func TestHTTPVerdicts(t *testing.T) {
	t.Parallel()
	_, address := listen(t, "receive")
	answer := func(status int, kind, body string) func(*httpMessage, httpMessage) {
		return func(m *httpMessage, _ httpMessage) {
			*m = httpMessage{status: status, header: http.Header{"Content-Type": {kind}}, body: []byte(body)}
		}
	}
	page := "<html>" + strings.Repeat("something else ", 20)
	for name, c := range map[string]struct {
		change bodyChange
		code   int
		says   string
	}{
		"nothing":      {func(*httpMessage, httpMessage) {}, 0, "over HTTP/1.1"},
		"404":          {answer(404, "text/html", page), 3, "answered 404 Not Found"},
		"503":          {answer(503, "text/plain", page), 3, "answered 503"},
		"redirect":     {answer(302, "text/plain", ""), 3, "answered 302"},
		"login page":   {answer(200, "text/html", page), 3, "no Wireproof-Answer"},
		"status page":  {answer(200, "application/json", `{"maintenance": true}`), 3, "no Wireproof-Answer"},
		"foreign body": {func(m *httpMessage, _ httpMessage) { m.body = []byte(`{"a": 3}`) }, 1, `"verdict":"corrupt"`},
		"another body": {func(m *httpMessage, earlier httpMessage) { m.body = earlier.body }, 1, `"verdict":"corrupt"`},
		"one cut":      {func(m *httpMessage, _ httpMessage) { m.body = m.body[:len(m.body)-100] }, 3, "ended early"},
		"an unknown coding": {func(m *httpMessage, _ httpMessage) {
			m.header.Set("Content-Encoding", "compress")
		}, 3, "encoded as compress"},
		"compression": {compress, 0, `"verdict":"intact"`},
		"compression with a wrong sum": {func(m *httpMessage, earlier httpMessage) {
			compress(m, earlier)
			m.body[len(m.body)-6]++
		}, 1, "gzip body failed its own check"},
	} {
		for _, direction := range []string{"-R=false", "-R"} {
			t.Run(name+direction, func(t *testing.T) {
				repeatIfPaused(func() *process {
					url, _ := newHTTPProxy(t, "HTTP/1.1", changing(t, address, c.change))
					return sendTo(t, url, fewBodies+direction)
				}).exits(c.code).says(c.says)
			})
		}
	}
}

func TestHTTPTruncationThatRecurs(t *testing.T) {
	t.Parallel()
	_, address := listen(t, "receive")
	for _, flags := range []string{"-R=false", "-R"} {
		for _, kept := range []int{0, 100} {
			cut := func(m httpMessage) httpMessage {
				if m.hasFrames() {
					m.body = m.body[:kept]
				}
				return m
			}
			url, _ := newHTTPProxy(t, "HTTP/1.1", func(r httpMessage) httpMessage {
				return cut(cut(r).forward(t, address))
			})
			p := repeatIfPaused(func() *process { return sendTo(t, url, fewBodies+flags) })
			p.exits(1).says(`"kind":"truncated"`)
		}
	}
}

func TestHTTPProxyThatRetriesOrCaches(t *testing.T) {
	t.Parallel()
	receiver, address := listen(t, "receive", "--once")
	url, _ := newHTTPProxy(t, "HTTP/1.1", func(request httpMessage) httpMessage {
		if request.method == http.MethodGet || request.hasFrames() {
			request.forward(t, address)
		}
		return request.forward(t, address)
	})
	sendTo(t, url, fewBodies+"--bidir").exits(0)
	if got := await[*event.Summary](receiver.exits(0)).BytesVerified; got != 600<<10 {
		t.Errorf("the receiver counts %d bytes", got)
	}

	_, address = listen(t, "receive")
	for _, direction := range []string{"-R=false", "-R"} {
		var cached atomic.Pointer[httpMessage]
		url, _ = newHTTPProxy(t, "HTTP/1.1", func(request httpMessage) httpMessage {
			response := request.forward(t, address)
			if request.hasFrames() || response.hasFrames() {
				cached.CompareAndSwap(nil, &response)
				return *cached.Load()
			}
			return response
		})
		sendTo(t, url, fewBodies+direction).exits(1).says("a proxy or a cache mixed them up")
	}
}

func TestHTTPDamageThatARetryHides(t *testing.T) {
	t.Parallel()
	_, address := listen(t, "receive")
	var once sync.Once
	url, _ := newHTTPProxy(t, "HTTP/1.1", func(request httpMessage) httpMessage {
		if request.hasFrames() {
			once.Do(func() {
				first := request
				first.body = bytes.Clone(request.body)
				first.body[100] ^= 1
				first.forward(t, address)
			})
		}
		return request.forward(t, address)
	})
	sendTo(t, url, fewBodies).exits(1).says("found damage in requests that were retried or lost")
}

func TestHTTPNamesABackendOnlyWhenShown(t *testing.T) {
	t.Parallel()
	_, good := listen(t, "receive", "--name", "good")
	bad, badAddress := listen(t, "receive", "--name", "bad")
	for faults, says := range map[int64]string{1: "too little to rule out", 1000: "too often for chance"} {
		var count, damaged atomic.Int64
		url, _ := newHTTPProxy(t, "HTTP/1.1", func(request httpMessage) httpMessage {
			if count.Add(1)%2 == 0 {
				return request.forward(t, good)
			}
			response := request.forward(t, badAddress)
			if response.hasFrames() && damaged.Add(1) <= faults {
				response.body[100] ^= 1
			}
			return response
		})
		p := sendTo(t, url, "-R -P 2 -n 600K --max-body 8K --on-mismatch continue").exits(1).says(says)
		s := await[*event.Summary](p)
		if len(s.Pairs) != 2 || len(s.Suspects) != 1 || s.Suspects[0].Sender.Name != "bad" {
			t.Errorf("the bad backend is not the suspect: %v", p)
		}
	}
	if m := await[*event.Mismatch](bad); m.Dump == nil {
		t.Errorf("the backend has no dump: %v", bad)
	}
}

func TestHTTPRecordingGetsNoData(t *testing.T) {
	t.Parallel()
	var (
		addresses []string
		mu        sync.Mutex
		recorded  []httpMessage
	)
	for range 3 {
		_, address := listen(t, "receive")
		addresses = append(addresses, address)
	}
	forward := inTurn(t, addresses...)
	url, _ := newHTTPProxy(t, "HTTP/1.1", func(request httpMessage) httpMessage {
		mu.Lock()
		recorded = append(recorded, request)
		mu.Unlock()
		return forward(request)
	})
	// One body leaves a receiver with a ticket that it never used.
	sendTo(t, url, "-R -P 1 -n 500").exits(0)
	if !slices.ContainsFunc(recorded, func(m httpMessage) bool { return m.method == http.MethodGet }) {
		t.Fatal("no download was recorded")
	}
	for _, address := range addresses {
		for _, request := range recorded {
			if got := request.forward(t, address); got.status != http.StatusConflict || len(got.body) > 0 {
				t.Errorf("a recorded %s got %d with %d bytes", request.method, got.status, len(got.body))
			}
			request.header = http.Header{}
			if got := request.forward(t, address); got.status != http.StatusForbidden {
				t.Errorf("a %s without the token got %d", request.method, got.status)
			}
		}
	}
}

func TestHTTPAtTheReceiver(t *testing.T) {
	t.Parallel()
	receiver, address := listen(t, "receive", "--once", "--max-rate", "100M", "--max-time", "20")
	// HAProxy's check is shorter than a handshake's first record.
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = conn.Close() }()
	_, _ = io.WriteString(conn, "GET /healthz HTTP/1.0\r\n\r\n")
	if got, _ := io.ReadAll(conn); !bytes.HasPrefix(got, []byte("HTTP/1.0 200")) {
		t.Errorf("/healthz gave %q", got)
	}
	url := "http://" + address
	sendTo(t, url, "-t 1").exits(2).says("--max-rate is 100M")
	sendTo(t, url, "-t 21 -b 1M").exits(2).says("--max-time is 20s")
	stranger := command(t, "send", url)
	stranger.Env = append(stranger.Env, "WIREPROOF_TOKEN=another token altogether")
	stranger.start().exits(2).says("wrong token")

	dialler := sendTo(t, url, "-t 20 -b 10M --bidir -i 0.1")
	await[*event.Interval](receiver)
	sendTo(t, url, "-t 1 -b 1M").exits(2).says("--once")
	_ = receiver.Process.Signal(os.Interrupt)
	ours := await[*event.Summary](dialler.exits(0).says("was told to stop"))
	theirs := await[*event.Summary](receiver.exits(0))
	if ours.BytesVerified != theirs.BytesVerified || ours.Via != "" {
		t.Errorf("the ends differ: %v\n%v", dialler, receiver)
	}
}

func TestHTTPRetriesAndReconnects(t *testing.T) {
	t.Parallel()
	_, address := listen(t, "receive")
	url, _ := newHTTPProxy(t, "HTTP/1.1", changing(t, address, flipBit))
	s := await[*event.Summary](sendTo(t, url, fewBodies+"--on-mismatch retry").exits(1))
	if s.Retries.Recovered != 1 || s.BytesVerified != 600<<10 {
		t.Errorf("%+v, with %d bytes verified", s.Retries, s.BytesVerified)
	}
	url, _ = newHTTPProxy(t, "HTTP/1.1", changing(t, address, func(m *httpMessage, _ httpMessage) { m.status = 502 }))
	s = await[*event.Summary](sendTo(t, url, fewBodies+"--reconnect").exits(3))
	if len(s.Gaps) != 1 || s.BytesVerified != 600<<10 {
		t.Errorf("%+v, with %d bytes verified", s.Gaps, s.BytesVerified)
	}
}

func TestHTTPHeadersAreSecrets(t *testing.T) {
	t.Parallel()
	receiver, address := listen(t, "receive", "--once")
	forward := changing(t, address, flipBit)
	url, _ := newHTTPProxy(t, "HTTP/1.1", func(request httpMessage) httpMessage {
		if request.header.Get("X-Key") != "sesame" {
			return httpMessage{status: http.StatusUnauthorized}
		}
		return forward(request)
	})
	p := sendTo(t, url, fewBodies+"--header x-key:sesame --report report.html --log run.jsonl").exits(1)
	written := p.stdout.String() + p.stderr.String() + receiver.exits(1).stdout.String()
	files, _ := filepath.Glob(filepath.Join(p.Dir, "*.*"))
	dumps, _ := filepath.Glob(filepath.Join(p.Dir, "*", "*"))
	for _, path := range append(files, dumps...) {
		text, _ := os.ReadFile(path)
		written += string(text)
	}
	withheld := !strings.Contains(written, "sesame") && strings.Contains(written, "x-key: WITHHELD")
	if len(files) != 2 || len(dumps) != 2 || !withheld {
		t.Errorf("the header is not withheld in %v and %v: %v", files, dumps, p)
	}
}

// A small body fits in the socket's buffer, so the receiver's writes all succeed before the reset.
func TestHTTPResetBehindACarelessProxyIsNoTruncation(t *testing.T) {
	t.Parallel()
	_, address := listen(t, "receive")
	relay := relayTo(t, address, func(h hop) {
		h.carry(faithfully, func(to, from *net.TCPConn) error {
			response, err := io.ReadAll(from)
			at := bytes.Index(response, frameMagic)
			if at < 0 {
				_, _ = to.Write(response)
				return err
			}
			_, _ = to.Write(response[:min(at+100, len(response)-1)])
			return io.ErrUnexpectedEOF
		})
	})
	url, _ := newHTTPProxy(t, "HTTP/1.1", inTurn(t, relay))
	sendTo(t, url, "-R -P 4 -n 16K --max-body 4K").exits(3)
}

func TestHTTPProxyThatDamagesAllIsNotBlamedOnTheDialler(t *testing.T) {
	t.Parallel()
	_, first := listen(t, "receive", "--name", "first")
	_, second := listen(t, "receive", "--name", "second")
	forward := inTurn(t, first, second)
	url, _ := newHTTPProxy(t, "HTTP/1.1", func(request httpMessage) httpMessage {
		if request.hasFrames() {
			request.body[100] ^= 1
		}
		return forward(request)
	})
	p := sendTo(t, url, "-R=false -P 2 -n 200K --max-body 8K --on-mismatch continue").exits(1)
	suspects := await[*event.Summary](p).Suspects
	if len(suspects) != 2 || suspects[0].Kind != event.SuspectPair || suspects[1].Kind != event.SuspectPair {
		t.Errorf("want each backend's pair as a suspect: %v", p)
	}
}
