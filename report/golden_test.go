package report

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/golden"
)

var styleSheet = regexp.MustCompile(`(?s)<style>.*?</style>`)

func hostOf(node event.Node, checksumErrors int64) event.Host {
	return event.Host{
		Node:      node,
		Labels:    event.Labels{"zone": "b"},
		Version:   "1.0.0",
		Kernel:    "Linux 6.1.0 x86_64",
		Interface: "br0",
		Driver:    "bridge",
		MTU:       1500,
		MSS:       1448,
		Offloads:  []event.Offload{{Name: "tso", On: true}},
		Lower: []event.Interface{
			{Name: "eth0", Driver: "ixgbe", MTU: 1500, Offloads: []event.Offload{{Name: "gro"}}},
		},
		Retransmissions:   new(int64(12)),
		TCPChecksumErrors: &checksumErrors,
		NICErrors:         []event.Counter{{Name: "rx_crc_errors", Added: 3, Interface: "eth0"}},
	}
}

func TestGoldenReports(t *testing.T) {
	interval := &event.Interval{Header: head, Role: event.Dialer, BytesVerified: 3 << 30, Seconds: 10}
	corrupt, lost := summaryOf(event.Corrupt, 1), summaryOf(event.Incomplete, 0)
	corrupt.Via, corrupt.Hosts = "192.0.2.9:443", []event.Host{hostOf(beta, 2)}
	lost.Reasons = []string{"beta stalled"}
	lost.Gaps = []event.Gap{{From: noon.Add(-time.Minute), To: noon, Reason: "connection reset"}}
	for name, events := range map[string][]event.Event{
		"intact":     {interval, summaryOf(event.Intact, 0)},
		"corrupt":    {interval, mismatchOf(1, "foreign!"), corrupt},
		"incomplete": {lost},
		"mesh":       {meshOf(4, "node-")},
	} {
		for _, format := range formats {
			text := render(t, Options{Format: format}, events...)
			golden.Check(t, name+"."+string(format), styleSheet.ReplaceAllString(text, "<style></style>"))
		}
	}
}

func TestTheTicketSaysOnlyWhatWasShown(t *testing.T) {
	ticketOf := func(verdict event.Verdict, checksumErrors int64, mismatches ...event.Event) string {
		s := summaryOf(verdict, int64(len(mismatches)))
		s.Via, s.Hosts = "proxy:443", []event.Host{hostOf(beta, checksumErrors)}
		page := render(t, Options{Format: FormatHTML}, append(mismatches, s)...)
		return regexp.MustCompile(`id="ticket">[^<]*`).FindString(page)
	}
	says(t, ticketOf(event.Intact, 0), "through proxy:443", "95% confidence", "reaches the application", "!errors")
	says(t, ticketOf(event.Intact, 1655), "rose by 1,655 on beta", "host-wide", "!95%", "!once in")

	m := mismatchOf(1, "x")
	m.Clues = []event.Clue{{Kind: event.ClueChecksumChanged, Text: "A router may have written a new checksum."}}
	says(t, ticketOf(event.Corrupt, 7, m), "rose by 7 on beta", "A router may", "!could not have caught")

	forwarded, direct := summaryOf(event.Intact, 0), summaryOf(event.Intact, 0)
	forwarded.Via, direct.Pairs[0].Receiver.Address = "unix:/run/a", "unix:/run/a"
	for _, s := range []*event.Summary{forwarded, direct} {
		says(t, render(t, Options{Format: FormatHTML}, s), "over a Unix socket", "!over TCP")
	}
}

func TestTheConsoleAdvisesALogOnlyIfThereIsNone(t *testing.T) {
	for log, want := range map[string][]string{
		"": {"--log FILE records"}, "night.jsonl": {"night.jsonl records", "!--log"},
	} {
		var screen strings.Builder
		console := NewConsole(&screen, Style{}, &screen, Style{})
		console.Log = log
		for frame := range uint64(20) {
			console.Emit(mismatchOf(frame, "x"))
		}
		says(t, screen.String(), want...)
	}
}

func TestEveryTicketAdmitsInjectedDamage(t *testing.T) {
	s := summaryOf(event.Corrupt, 1)
	s.Injected = "bitflip"
	found := &event.Locate{Header: head, Spread: event.SpreadAll, Conclusion: "We could not identify the router."}
	for _, events := range [][]event.Event{{s}, {found, s}} {
		says(t, render(t, Options{Format: FormatHTML}, events...), `id="ticket">wireproof injected this damage`)
	}
}
