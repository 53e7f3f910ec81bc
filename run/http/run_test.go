package http

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/spf13/pflag"

	"wireproof/internal/event"
	"wireproof/internal/frame/wire"
	"wireproof/internal/link/session"
	"wireproof/internal/link/transport"
	"wireproof/internal/link/transport/transporttest"
	"wireproof/internal/settings"
	"wireproof/receiver/evidence"
	"wireproof/run/core"
)

// These tests run a dialler, a reverse proxy and receivers in memory, on a simulated clock.

// recorder is one end's events.
type recorder struct {
	mu         sync.Mutex
	mismatches []*event.Mismatch
	summaries  []*event.Summary
	verified   int64
}

func (r *recorder) Emit(e event.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch e := e.(type) {
	case *event.Mismatch:
		r.mismatches = append(r.mismatches, e)
	case *event.Summary:
		r.summaries = append(r.summaries, e)
	case *event.Interval:
		r.verified += e.BytesVerified
	}
}

func (r *recorder) end(name string) core.End {
	return core.End{Name: name, Token: "t", Events: r, Dumps: evidence.StoreFunc((*evidence.Fault).HasHalves)}
}

// passage is one request on its way through the proxy, which holds both bodies whole.
type passage struct {
	backend int
	// frames says that it carries frames, and number counts those that do, from 1.
	frames bool
	number int
}

// lab is a proxy that gives requests to its receivers in turn. Its hooks may change what passes.
type lab struct {
	*testing.T
	near     recorder
	far      []*recorder
	upload   func(p passage, body []byte) []byte
	download func(p passage, header http.Header, body []byte) []byte

	front    *transporttest.Memory
	backends []*http.Transport
	mu       sync.Mutex
	requests int
	frames   int
}

func inLab(t *testing.T, receivers int, test func(*lab)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		l := &lab{T: t, front: transporttest.NewMemory()}
		defer time.Sleep(time.Hour) // timers run out
		for i := range receivers {
			defer l.addReceiver(fmt.Sprint("far", i))()
		}
		proxy := &http.Server{Handler: l}
		go func() { _ = proxy.Serve(netListener{l.front}) }()
		defer func() { _ = proxy.Close() }()
		test(l)
	})
}

type netListener struct{ *transporttest.Memory }

func (l netListener) Accept() (net.Conn, error) { return l.Memory.Accept() }

func (l *lab) addReceiver(name string) (stop func()) {
	events, network := new(recorder), transporttest.NewMemory()
	server := NewServer(Receiver{
		End: events.end(name), Stopping: l.Context(), Complain: func(error) {},
		Admit: func(core.Spec) (func(*event.Summary, error), error) {
			return func(s *event.Summary, _ error) { events.Emit(s) }, nil
		},
	})
	go func() {
		for conn, err := network.Accept(); err == nil; conn, err = network.Accept() {
			go server.ServeConn(conn, func() {})
		}
	}()
	backend := &http.Transport{
		DisableCompression: true,
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return network.Dial(ctx, transport.Options{})
		},
	}
	l.far, l.backends = append(l.far, events), append(l.backends, backend)
	return func() {
		backend.CloseIdleConnections()
		_ = network.Close()
		server.Close()
	}
}

func (l *lab) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	asked, _ := unseal[request]("t", requestHeader, r.Header.Get(requestHeader))
	l.mu.Lock()
	if l.requests++; asked.Frames != nil {
		l.frames++
	}
	p := passage{backend: l.requests % len(l.backends), frames: asked.Frames != nil, number: l.frames}
	l.mu.Unlock()
	body, _ := io.ReadAll(r.Body)
	if l.upload != nil && len(body) > 0 {
		body = l.upload(p, body)
	}
	time.Sleep(time.Millisecond)
	onward, _ := http.NewRequestWithContext(r.Context(), r.Method, "http://far"+r.URL.Path, bytes.NewReader(body))
	onward.Header = r.Header
	response, err := l.backends[p.backend].RoundTrip(onward)
	if err != nil {
		w.WriteHeader(http.StatusBadGateway)
		return
	}
	defer func() { _ = response.Body.Close() }()
	body, _ = io.ReadAll(response.Body)
	maps.Copy(w.Header(), response.Header)
	if w.Header().Del("Content-Length"); l.download != nil && response.StatusCode == http.StatusOK {
		body = l.download(p, w.Header(), body)
	}
	w.WriteHeader(response.StatusCode)
	_, _ = w.Write(body)
}

// send runs a test to its verdict.
func (l *lab) send(line string, want event.Verdict) *event.Summary {
	l.Helper()
	test, flags := settings.Default(), pflag.NewFlagSet("", pflag.ContinueOnError)
	test.AddFlags(flags)
	site, err := ParseSite("http://site/prefix", Options{MaxBody: 64 << 10})
	if err := errors.Join(err, flags.Parse(strings.Fields(line))); err != nil {
		l.Fatal(err)
	}
	spec := core.Spec{ID: "ab", Test: test.Lasting(3 * time.Second).Seeded(), Address: site.String()}
	dialer := session.Dialer{Transport: l.front, Timeout: time.Second}
	s, err := site.Run(l.Context(), l.near.end("near"), spec, dialer, nil)
	if err != nil || s.Verdict != want {
		l.Fatalf("%s: want %s, got %v and %+v", line, want, err, s)
	}
	return s
}

// agrees checks that the receivers' own summaries have the same pairs.
func (l *lab) agrees(s *event.Summary) {
	l.Helper()
	var theirs []event.Pair
	for _, far := range l.far {
		theirs = append(theirs, far.summaries[0].Pairs...)
	}
	inOrder := cmpopts.SortSlices(func(a, b event.Pair) bool { return fmt.Sprint(a.Ends()) < fmt.Sprint(b.Ends()) })
	// Each end counts its own connections to the proxy.
	ownFlows := cmpopts.IgnoreFields(event.Pair{}, "Flows", "DamagedFlows")
	if diff := cmp.Diff(s.Pairs, theirs, inOrder, ownFlows); diff != "" {
		l.Errorf("the ends disagree\n%s", diff)
	}
}

func mentions(lines []string, phrase string) bool {
	return slices.ContainsFunc(lines, func(line string) bool { return strings.Contains(line, phrase) })
}

// changing has both bodies of the requests with frames changed, where a condition holds.
func (l *lab) changing(when func(passage) bool, change func([]byte) []byte) {
	l.upload = func(p passage, body []byte) []byte {
		if p.frames && when(p) && wire.HasMagic(body) {
			return change(body)
		}
		return body
	}
	l.download = func(p passage, _ http.Header, body []byte) []byte { return l.upload(p, body) }
}

func flip(body []byte) []byte {
	body[100] ^= 4
	return body
}

func TestACleanRunIsIntactAtEveryReceiver(t *testing.T) {
	for _, flags := range []string{"-b 8M", "-b 8M -R", "-n 2M --bidir --mirror"} {
		for receivers := 1; receivers <= 3; receivers += 2 {
			inLab(t, receivers, func(l *lab) {
				s := l.send("-P 2 "+flags, event.Intact)
				l.agrees(s)
				if s.BytesVerified != s.BytesSent || l.near.verified != s.BytesVerified {
					l.Errorf("%s: intervals have %d bytes of %+v", flags, l.near.verified, s)
				}
			})
		}
	}
}

func TestConnectionsCountsThoseOfChurn(t *testing.T) {
	inLab(t, 1, func(l *lab) {
		s := l.send("-P 2 -b 8M --shape churn --requests plain", event.Intact)
		if theirs := l.far[0].summaries[0]; s.Connections < int64(l.frames) || theirs.Connections != int64(l.frames) {
			l.Errorf("%d requests, but %d and %d connections", l.frames, s.Connections, theirs.Connections)
		}
	})
}

func TestDamageIsOneMismatchAtBothEndsAndIsSentAgain(t *testing.T) {
	for _, way := range []string{"", "-R"} {
		for last, want := range map[int]event.Retries{3: {Recovered: 1}, 5: {Failed: 1, ContentDependent: 1}} {
			inLab(t, 1, func(l *lab) {
				l.changing(func(p passage) bool { return p.number >= 3 && p.number <= last }, flip)
				s := l.send("-P 1 -n 200K --on-mismatch retry --retries 2 --requests plain "+way, event.Corrupt)
				l.agrees(s)
				if count := last - 2; *s.Retries != want || s.Mismatches != int64(count) ||
					len(l.near.mismatches) != count || len(l.far[0].mismatches) != count {
					l.Errorf("%q: %+v in %+v", way, s.Retries, s)
				}
			})
		}
	}
}

func TestAShortBodyThatHTTPCallsWholeIsTruncatedIfThatRecurs(t *testing.T) {
	for _, way := range []string{"", "-R"} {
		for again, want := range map[int]event.Verdict{0: event.Incomplete, 4: event.Corrupt, 7: event.Corrupt} {
			inLab(t, 1, func(l *lab) {
				l.changing(
					func(p passage) bool { return p.number == 2 || p.number == again },
					func(body []byte) []byte { return body[:len(body)-70] },
				)
				s := l.send("-P 1 -n 600K --requests plain,chunked "+way, want)
				l.agrees(s)
				if want == event.Incomplete && !mentions(s.Reasons, "did not recur") ||
					want == event.Corrupt && l.near.mismatches[0].Findings[0].Kind != event.Truncated {
					l.Errorf("%+v", s)
				}
			})
		}
	}
}

func TestTheBadBackendIsNamed(t *testing.T) {
	inLab(t, 3, func(l *lab) {
		l.changing(func(p passage) bool { return p.backend == 1 }, flip)
		s := l.send("-P 2 -b 8M --on-mismatch continue", event.Corrupt)
		l.agrees(s)
		for _, pair := range s.Pairs {
			if (pair.Verdict == event.Corrupt) != (pair.Receiver.Name == "far1") {
				l.Errorf("%+v", pair)
			}
		}
	})
}

func TestAPageInPlaceOfAnAnswerIsIncompleteWhateverItsType(t *testing.T) {
	for _, kind := range []string{"text/html", "application/json", "text/plain", ""} {
		for _, way := range []string{"", "-R"} {
			inLab(t, 1, func(l *lab) {
				l.download = func(p passage, header http.Header, body []byte) []byte {
					if !p.frames || p.number < 3 {
						return body
					}
					header.Del(answerHeader)
					header.Set("Content-Type", kind)
					return bytes.Repeat([]byte(`{"status":"down for maintenance"}`), 9)
				}
				if s := l.send("-P 1 -b 8M "+way, event.Incomplete); !mentions(s.Reasons, "no Wireproof-Answer") {
					l.Errorf("%q", s.Reasons)
				}
			})
		}
	}
}

func TestCompressionIsDamageOnlyIfItFailsItsOwnCheck(t *testing.T) {
	for name, c := range map[string]struct {
		change func(zipped []byte) []byte
		want   event.Verdict
	}{
		"whole":     {func(z []byte) []byte { return z }, event.Intact},
		"its sum":   {func(z []byte) []byte { z[len(z)-6]++; return z }, event.Corrupt},
		"its magic": {func(z []byte) []byte { z[0]++; return z }, event.Corrupt},
		"its data":  {func(z []byte) []byte { z[len(z)/2]++; return z }, event.Corrupt},
		"its end":   {func(z []byte) []byte { return z[:len(z)-4] }, event.Incomplete},
	} {
		t.Run(name, func(t *testing.T) {
			inLab(t, 1, func(l *lab) {
				l.download = func(p passage, header http.Header, body []byte) []byte {
					var zipped bytes.Buffer
					w := gzip.NewWriter(&zipped)
					_, _ = w.Write(body)
					_ = w.Close()
					if header.Set("Content-Encoding", "gzip"); p.frames && p.number == 2 {
						return c.change(zipped.Bytes())
					}
					return zipped.Bytes()
				}
				l.agrees(l.send("-P 1 -n 100K -R --requests plain", c.want))
			})
		})
	}
}

func TestReconnectListsAGapAndGoesOn(t *testing.T) {
	inLab(t, 1, func(l *lab) {
		l.download = func(p passage, header http.Header, body []byte) []byte {
			if p.frames && p.number == 3 {
				header.Del(answerHeader)
			}
			return body
		}
		if s := l.send("-P 1 -b 1M --reconnect", event.Incomplete); len(s.Gaps) != 1 || s.Seconds < 3 {
			l.Errorf("%+v", s)
		}
	})
}
