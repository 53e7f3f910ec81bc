package e2e

import (
	"bytes"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"wireproof/internal/event"
)

func dumpOf(p *process, m *event.Mismatch) string {
	p.t.Helper()
	if m.Dump == nil {
		p.t.Fatalf("no dump: %v", p)
	}
	return filepath.Join(p.Dir, *m.Dump)
}

func TestBothEndsNameThePairAndHoldTheSameDump(t *testing.T) {
	t.Parallel()
	for flags, c := range map[string]struct {
		sender, receiver string
		forward, reverse copier
	}{
		"":   {"near", "far", after(300_000, flipping), faithfully},
		"-R": {"far", "near", faithfully, after(300_000, flipping)},
	} {
		receiver, address := receiveOnce(t)
		sender := sendTo(t, relayTo(t, address, only(1, c.forward, c.reverse)), "-P 1 -t 0 -l 100K "+flags)
		s := agree(sender, receiver, 1)
		if s.Mismatches != 1 || s.BytesSent-s.BytesVerified != 100<<10 || len(s.Suspects) != 1 ||
			s.Suspects[0].Sender.Name != c.sender {
			t.Error(sender)
		}
		var dumps [][]byte
		for _, p := range []*process{sender, receiver} {
			m := await[*event.Mismatch](p)
			if m.Sender.Name != c.sender || m.Receiver.Name != c.receiver || m.Connection != 1 || m.Frame != 2 ||
				m.ChecksumRead == m.ChecksumCalculated || m.Original != event.BasisSeed || len(m.Hosts) != 2 {
				t.Error(p)
			}
			// The relay stands in for a NAT.
			if m.Flow.Sender.Local != m.Sender.Address || m.Flow.Receiver.Remote == m.Sender.Address {
				t.Errorf("%+v", m.Flow)
			}
			start(t, "diff", dumpOf(p, m)).exits(1).says("bit")
			dump, _ := os.ReadFile(dumpOf(p, m))
			dumps = append(dumps, dump)
		}
		if !bytes.Equal(dumps[0], dumps[1]) {
			t.Errorf("%q: the two dumps differ", flags)
		}
	}
}

func TestBytesFromAnotherConnectionAreTraced(t *testing.T) {
	t.Parallel()
	const from, size = 5000, 600
	stolen := make(chan []byte, 1)
	take := func(use func(piece []byte) []byte) copier {
		return fromFirstFrame(after(from, func(to, source *net.TCPConn) error {
			piece := make([]byte, size)
			_, _ = io.ReadFull(source, piece)
			_, _ = to.Write(use(piece))
			return faithfully(to, source)
		}))
	}
	receiver, address := receiveOnce(t)
	sender := sendTo(t, relayTo(t, address, func(h hop) {
		h.carry([]copier{
			faithfully,
			take(func(piece []byte) []byte { stolen <- piece; return piece }),
			take(func(piece []byte) []byte { return append(piece, <-stolen...) }),
		}[h.number], faithfully)
	}), "-P 2 -n 200K --pattern random --seed 1")
	agree(sender, receiver, 1)
	m := await[*event.Mismatch](sender)
	if source := m.Findings[0].Source; source == nil ||
		*source != (event.Source{Connection: 3 - m.Connection, Offset: from}) {
		t.Error(sender)
	}
}

func TestEveryKindOfDamageIsNamed(t *testing.T) {
	t.Parallel()
	for _, kind := range event.DamageKinds() {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			p := repeatIfPaused(func() *process {
				return smokeWith(t, "-P 2 -n 2M --pattern random --inject "+string(kind))
			}).exits(1)
			m, s := await[*event.Mismatch](p), await[*event.Summary](p)
			if len(m.Findings) != 1 || m.Findings[0].Kind != kind || s.Mismatches != 1 || s.Injected != string(kind) ||
				len(s.Reasons) > 0 {
				t.Error(p)
			}
			stream := repeatIfPaused(func() *process {
				return start(t, "smoke", "-n", "1M", "--inject", string(kind), "--dump", "-")
			}).exits(1)
			pipe(t, stream.stdout.String(), "diff").exits(1).says("injected")
		})
	}
	pipe(t, start(t, "smoke", "-n", "1M", "--dump", "-").exits(0).stdout.String(), "diff").exits(0)
	smokeWith(t, "-n 1M --inject bitflip --inject-offset 1G").exits(2).says("injected no damage")
}

func TestContinueCountsEveryFramePastTheDumpCap(t *testing.T) {
	t.Parallel()
	// A little of every frame is lost, whatever the handshake's length.
	const frames, frameSize = 40, 64 + 10_000
	dropping := func(to, from *net.TCPConn) error {
		for range frames - 1 {
			_, _ = io.CopyN(io.Discard, from, 3)
			_, _ = io.CopyN(to, from, frameSize-3)
		}
		return faithfully(to, from)
	}
	receiver, address := receiveOnce(t)
	sender := sendTo(t, relayTo(t, address, only(1, after(5000, dropping), faithfully)),
		"-P 1 -l 10000 -n 400000 --on-mismatch continue --max-dumps 3")
	s := agree(sender, receiver, 1)
	dumps, _ := filepath.Glob(filepath.Join(sender.Dir, "wireproof-dumps", "*.dump"))
	found := events[*event.Mismatch](sender)
	if s.Mismatches != frames-1 || len(found) != frames-1 || s.BytesVerified != 10_000 || len(dumps) != 3 ||
		found[3].Dump != nil {
		t.Errorf("%d dumps: %v", len(dumps), sender)
	}
	if s.Flows[0].Mismatches != frames-1 ||
		!slices.ContainsFunc(s.Patterns, func(c event.PatternCount) bool { return c.Mismatches > 1 }) {
		t.Errorf("%+v %+v", s.Flows, s.Patterns)
	}
}

func TestDumpsThatCannotBeKept(t *testing.T) {
	t.Parallel()
	blocked := filepath.Join(writeFile(t, "a-file", nil), "dumps")
	p := smokeWith(t, "-n 1M --inject zeroed --dump "+blocked).exits(1).says("cannot write a dump")
	pipe(t, p.stderr.String(), "diff").exits(1).says("zero")
	p = smokeWith(t, "-n 1M --inject zeroed --max-dump-bytes 1K").exits(1).says("--max-dump-bytes")
	if m := await[*event.Mismatch](p); m.Dump != nil || len(m.Findings) == 0 {
		t.Error(p)
	}
}

func TestAPayloadFileDamagedAlikeInBothHalves(t *testing.T) {
	t.Parallel()
	content := []byte(strings.Repeat("the user's own bytes. ", 20) + "MARKER" + strings.Repeat("more of them. ", 300))
	rewriting := func(to, from *net.TCPConn) error {
		all, err := io.ReadAll(from)
		_, _ = to.Write(bytes.ReplaceAll(all, []byte("MARKER"), []byte("marked")))
		return err
	}
	flags := "-P 1 -n 4000 --payload-file " + writeFile(t, "payload", content)
	for way, c := range map[string][2]copier{
		"": {fromFirstFrame(rewriting), faithfully}, "-R": {faithfully, fromFirstFrame(rewriting)},
	} {
		receiver, address := receiveOnce(t)
		sender := sendTo(t, relayTo(t, address, only(1, c[0], c[1])), flags+" "+way)
		agree(sender, receiver, 1)
		m, halves := await[*event.Mismatch](sender), t.TempDir()
		start(t, "diff", dumpOf(sender, m), "--extract", halves).exits(1)
		names, _ := filepath.Glob(filepath.Join(halves, "*original*"))
		if m.Changed != event.PartBothHalves || m.Original != event.BasisFile || len(m.Findings) != 2 ||
			len(names) != 1 {
			t.Fatal(sender)
		}
		if original, _ := os.ReadFile(names[0]); !bytes.HasPrefix(original, content[:4000]) {
			t.Error("the original half is not the file")
		}
	}
}

func TestDamageToTheControlConnectionIsEvidence(t *testing.T) {
	t.Parallel()
	for name, c := range map[string][2]copier{
		"near": {fromFirstFrame(after(100, flipping)), faithfully},
		"far":  {faithfully, fromFirstFrame(after(10, flipping))},
	} {
		receiver, address := receiveOnce(t)
		sender := sendTo(t, relayTo(t, address, only(0, c[0], c[1])), "-t 0 -b 10M")
		agree(sender, receiver, 1)
		m := await[*event.Mismatch](sender)
		if m.Sender.Name != name || !m.OnControl() || m.Findings[0].Region != event.RegionControl ||
			m.Findings[0].Kind != event.Bitflip {
			t.Error(sender)
		}
	}
}

func TestADamagedHandshakeIsDialledAgainAndNeverIntact(t *testing.T) {
	t.Parallel()
	// The offsets lie in the first record, the proof, and the request or reply.
	for number := range 2 {
		for _, at := range []int64{20, 80, 170} {
			for _, ways := range [][2]copier{{after(at, flipping), faithfully}, {faithfully, after(at, flipping)}} {
				receiver, address := receiveOnce(t)
				sender := sendTo(t, relayTo(t, address, only(number, ways[0], ways[1])), "-n 1M")
				if s := agree(sender.exits(3).says("handshake was damaged"), receiver, 3); s.BytesVerified != 1<<20 {
					t.Error(sender)
				}
			}
		}
	}
	_, address := listen(t, "receive")
	always := relayTo(t, address, func(h hop) { h.carry(after(80, flipping), faithfully) })
	sendTo(t, always, "-n 1M").exits(2).says("handshake was damaged", "times in a row")
}

func TestRetry(t *testing.T) {
	t.Parallel()
	for _, way := range []string{"", " -R"} {
		flags := "-P 2 -n 1M -l 64K --on-mismatch retry --retries 2" + way
		for _, fault := range []string{"dropped --inject-count 1", "truncated --inject-length 5000 --inject-count 1"} {
			p := repeatIfPaused(func() *process { return smokeWith(t, flags+" --inject "+fault) }).exits(1)
			s := await[*event.Summary](p)
			if *s.Retries != (event.Retries{Recovered: 1}) || s.BytesVerified != 1<<20 || s.Mismatches != 1 {
				t.Error(p)
			}
		}
		flags += " --pattern random --seed 1 --inject bitflip --inject-by-content --inject-every 64K"
		p := smokeWith(t, flags).exits(1)
		s, found := await[*event.Summary](p), events[*event.Mismatch](p)
		if s.Retries.ContentDependent == 0 || s.Retries.Failed < s.Retries.ContentDependent ||
			s.Mismatches < 3*s.Retries.Failed ||
			!slices.ContainsFunc(found, func(m *event.Mismatch) bool { return m.Attempt == 2 && len(m.Notes) == 1 }) {
			t.Error(p)
		}
	}
	if s := await[*event.Summary](smokeWith(t, "-n 1M --on-mismatch retry").exits(0)); *s.Retries != (event.Retries{}) {
		t.Errorf("%+v", s.Retries)
	}
}
