package e2e

import (
	"io"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"wireproof/internal/event"
)

// fewStreams leaves the directions and the shapes to the defaults.
const fewStreams = "--insecure -P 2 -n 1M -b 20M -l 4K "

// damagingReplies changes a bit of what follows the dialler's half-close.
func damagingReplies(h hop) {
	var closed atomic.Bool
	h.carry(func(to, from *net.TCPConn) error {
		defer closed.Store(true)
		return faithfully(to, from)
	}, func(to, from *net.TCPConn) error {
		for data := make([]byte, 32<<10); ; {
			n, err := from.Read(data)
			if closed.Load() && h.number > 0 && n > 1000 {
				data[1000] ^= 1
			}
			if _, _ = to.Write(data[:n]); err == io.EOF { //nolint:errorlint // a reader returns it bare
				return nil
			} else if err != nil {
				return err
			}
		}
	})
}

// withoutHalfClose closes both sides when either ends.
func withoutHalfClose(h hop) {
	way := func(to, from *net.TCPConn) error {
		_ = faithfully(to, from)
		_, _ = to.Close(), from.Close()
		return nil
	}
	h.carry(way, way)
}

func tlsRelay(t *testing.T, serve func(hop)) string {
	t.Helper()
	_, address := listen(t, "receive")
	return "tls://" + newTerminator(t, relayTo(t, address, serve), "")
}

func TestARelayWithoutHalfCloseIsIntact(t *testing.T) {
	t.Parallel()
	p := sendTo(t, tlsRelay(t, withoutHalfClose), fewStreams).exits(0)
	s := await[*event.Summary](p)
	if s.BytesVerified != 1<<20 || len(s.Pairs) != 2 ||
		!slices.ContainsFunc(s.Untested, func(u event.Untested) bool { return u.Kind == "half-close" }) {
		t.Error(p)
	}
}

func TestTriageNamesAHalfClose(t *testing.T) {
	t.Parallel()
	address := tlsRelay(t, damagingReplies)
	p := startTriage(t, address, fewStreams+"--json --max-dumps 1 --only saturate,reverse,splice").exits(1)
	result := await[*event.Triage](p)
	if m := await[*event.Mismatch](p); m.Shape != "half-close" || len(result.Overlays) != 1 ||
		result.Conclusion != "needs a reply that follows a half-close" {
		t.Fatalf("%s: %+v", m.Shape, result)
	}
	start(t, strings.Fields(result.Reproduce)[1:]...).exits(1)
}
