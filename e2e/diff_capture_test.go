package e2e

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/packet"
	"wireproof/internal/packet/packettest"
)

func TestDiffOfCaptures(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	write := func(name string, format packettest.File, packets []packettest.Packet) string {
		path := filepath.Join(dir, name)
		if err := os.WriteFile(path, format.Bytes(t, packets), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	data, _ := diffHalves(1)
	copy(data[5000:], bytes.Repeat([]byte{0xc7}, 64))
	sent := packettest.Segments(packettest.Flow(packet.TCP, "10.0.0.1:40000", "10.0.0.2:80"), 1000, data, 1000)
	received := slices.Clone(sent[1:])
	first, clean := write("a.pcap", packettest.File{}, sent), write("clean", packettest.File{Pcapng: true}, received)
	received[4] = received[4].Flipped(32)
	second := write("b.pcapng", packettest.File{Pcapng: true}, received)

	start(t, "diff", first, clean).exits(0).says("no difference: 99 packets compared")
	start(t, "diff", first, second).exits(1).says("packet 6", "packet 5", "first file is taken", "checksum is wrong")
	diffs := events[*event.Diff](start(t, "diff", "--json", first, second).exits(1))
	if len(diffs) != 1 || *diffs[0].TCPSequence != 6000 || diffs[0].Flow.Source != "10.0.0.1:40000" ||
		diffs[0].Findings[0].Kind != event.Bitflip || diffs[0].Findings[0].Offset != 32 {
		t.Errorf("events: %+v", diffs)
	}
	again := packettest.File{}.Bytes(t, append(received, sent[5]))
	pipe(t, string(again), "diff").exits(1).says("differs from its retransmission")
	start(t, "diff", write("cut", packettest.File{Snap: 54}, sent)).exits(2).says("snap length")
	start(t, "diff", first, binary).exits(2).says("is a packet capture, but")

	pipe(t, "snoop\x00\x00\x00\x00\x00\x00\x02\x00\x00\x00\x04", "diff", first, "-").exits(2).says("snoop", "editcap")

	dropped := packettest.Segments(sent[0].Flow, 1000, slices.Delete(slices.Clone(data), 20_500, 20_501), 1000)
	shorter := write("dropped", packettest.File{}, dropped)
	diffs = events[*event.Diff](start(t, "diff", "--json", first, shorter).exits(1))
	if len(diffs) != 1 || len(diffs[0].Findings) != 1 || diffs[0].Findings[0].Length != 1 {
		t.Errorf("one dropped byte gave %d events", len(diffs))
	}

	datagrams := packettest.Segments(packettest.Flow(packet.UDP, "10.0.0.1:40000", "10.0.0.2:53"), 0, data[:9000], 3000)
	whole := write("udp", packettest.File{}, datagrams)
	start(t, "diff", whole, write("fragments", packettest.File{FragmentSize: 1200}, datagrams)).exits(0)
	datagrams[1].Payload = make([]byte, 3000)
	start(t, "diff", whole, write("zeroed", packettest.File{}, datagrams)).exits(1).says("packet 2")
	datagrams[1].At += 5 * time.Microsecond // it may now be another datagram
	start(t, "diff", whole, write("late", packettest.File{}, datagrams)).exits(3).says("undecided", "1 datagram")

	attached := write("x-receiver.pcapng", packettest.File{Pcapng: true}, received)
	dump := start(t, "smoke", "--inject", "bitflip", "-n", "1M", "-P", "1", "--dump", dir, "--json").exits(1)
	if err := os.Rename(*events[*event.Mismatch](dump)[0].Dump, filepath.Join(dir, "x.dump")); err != nil {
		t.Fatal(err)
	}
	start(t, "diff", attached, filepath.Join(dir, "x.dump")).exits(1).says("one bit flipped")

	for _, shown := range []bool{false, true} {
		path := filepath.Join(dir, "page.html")
		args := []string{"diff", first, second, "--html", path}
		if shown {
			args = append(args, "--show-foreign")
		}
		start(t, args...).exits(1)
		if page, err := os.ReadFile(path); err != nil || (strings.Count(string(page), "c7") > 20) != shown {
			t.Errorf("with --show-foreign %v: error %v, or the payload is not as asked", shown, err)
		}
	}
}
