package report

import (
	"html"
	"regexp"
	"strings"
	"testing"

	"wireproof/internal/event"
	"wireproof/report/ledger"
)

// ticketWith gives the title and the ticket of a mesh's page, for suspects that are taken as given.
func ticketWith(t *testing.T, change func(*ledger.Report), suspects ...event.Suspect) string {
	t.Helper()
	l := ledger.New()
	l.Emit(meshOf(4, "n"))
	r := l.Close()
	r.Suspects = suspects
	if change != nil {
		change(r)
	}
	var page strings.Builder
	if err := Write(&page, r, Options{Format: FormatHTML}); err != nil {
		t.Fatal(err)
	}
	parts := regexp.MustCompile(`<title>corrupt[^<]*|<h1>[^<]*|id="ticket">[^<]*`).FindAllString(page.String(), -1)
	return html.UnescapeString(strings.Join(parts, " "))
}

func TestATicketAsksForWhatWasShown(t *testing.T) {
	n1, n2 := meshOf(4, "n").Pairs[0].Sender, meshOf(4, "n").Pairs[0].Receiver
	hop := func(shared event.Shared) event.Suspect {
		return event.Suspect{Kind: event.SuspectHop, Probability: 0.999, Shared: &shared}
	}
	spine := event.Shared{Hops: []string{"10.12.3.2"}}
	sender := event.Suspect{Kind: event.SuspectSender, Sender: &n2, Probability: 0.999}
	tied, rivalled, link := hop(spine), hop(spine), hop(event.Shared{Hops: []string{"10.1.1.1", "10.2.2.2"}})
	tied.Alternatives, rivalled.Next, link.Kind = []event.Suspect{sender}, &sender, event.SuspectLink
	for name, c := range map[string]struct {
		suspect event.Suspect
		want    []string
	}{
		"a hop": {hop(spine), []string{
			"<title>corrupt: data is damaged on the stretch through 10.12.3.2",
			"<h1>corrupt: data is damaged on the stretch through 10.12.3.2",
			`"ticket">Data is damaged on the stretch through 10.12.3.2. Please inspect or drain 10.12.3.2. Not cleared`,
		}},
		"two hops": {
			hop(event.Shared{Hops: []string{"10.1.1.1", "10.2.2.2"}}),
			[]string{"inspect the stretch through 10.1.1.1, 10.2.2.2", "!drain"},
		},
		"a silent neighbour": {
			hop(event.Shared{Hops: spine.Hops, After: "10.0.0.9", Gaps: true}),
			[]string{"through 10.12.3.2 and a hop that gave no answer after 10.0.0.9", "!drain"},
		},
		"a link":  {link, []string{"drain the link from 10.1.1.1 to 10.2.2.2"}},
		"a tie":   {tied, []string{"or at sender n2 (10.0.0.2)", "and the host of n2", "!drain", "!move"}},
		"a rival": {rivalled, []string{"most likely on the stretch through 10.12.3.2", "If that is sound", "!drain"}},
		"a node":  {sender, []string{"<h1>corrupt: data is damaged at sender n2 (10.0.0.2)", "move it"}},
		"a node of an older log": {
			event.Suspect{Kind: event.SuspectSender, Sender: &n2}, []string{"most likely at sender n2", "!move"},
		},
		"one pair alone": {
			event.Suspect{Kind: event.SuspectPair, Sender: &n2, Receiver: &n1, Probability: 0.999},
			[]string{"Please inspect the path of pair n2 (10.0.0.2) -> n1 (10.0.0.1).", "!drain"},
		},
		"only a pair": {
			event.Suspect{Kind: event.SuspectPair, Sender: &n2, Receiver: &n1},
			[]string{`"ticket">Data arrived changed`, "could not identify the device", "!is damaged at", "!drain"},
		},
	} {
		t.Run(name, func(t *testing.T) { says(t, ticketWith(t, nil, c.suspect), c.want...) })
	}
	says(t, ticketWith(t, func(r *ledger.Report) { r.Injected = "bitflip" }, sender), "!Please", "!is damaged at")
	says(t, ticketWith(t, func(r *ledger.Report) {
		r.Accounts = []event.Suspect{{Kind: event.SuspectSender, Sender: &n2, Probability: 0.6}}
	}), "does not settle the cause", "at 60%", "could not identify the device", "!We suspect", "!inspect the host")
	says(t, ticketWith(t, func(r *ledger.Report) { r.Runs = 0 }, sender), "!Please")
	says(t, ticketWith(t, func(r *ledger.Report) { r.Verdict = event.Intact }), "!Please")

	says(t, ticketWith(t, func(r *ledger.Report) {
		r.Hosts = []event.Host{hostOf(n1, 0), hostOf(n2, 0)}
		r.Hosts[0].Instance.ID, r.Hosts[1].Instance = "i-bystander", event.Instance{ID: "i-suspect", Zone: "west-b"}
		r.Flows = []event.Flow{{
			Sender: event.Socket{Local: "10.0.0.2:40001", Remote: "10.0.0.1:20165"},
			First:  noon, Last: noon, Mismatches: 1,
		}}
	}, sender), "n2 (10.0.0.2): instance i-suspect, zone west-b", "NIC br0 (bridge) over eth0 (ixgbe)", "!i-bystander",
		"TCP 10.0.0.2:40001 -> 10.0.0.1:20165: 1 mismatch, 2027-01-02 12:00:00.000 UTC")
}

func TestCapturesNameAHostOnlyIfTheyAgree(t *testing.T) {
	page := func(places ...event.DamagePlace) string {
		events := []event.Event{summaryOf(event.Corrupt, 2)}
		for i, place := range places {
			m := mismatchOf(uint64(i), "x")
			m.Place, events = place, append(events, m)
		}
		return render(t, Options{Format: FormatHTML}, events...)
	}
	says(t, page(event.InReceiver, ""), "<h1>corrupt: data is damaged inside the host beta")
	says(t, page(event.InReceiver, event.OnPath), "!inside the host", "could not identify the device")
}

func TestFingerprints(t *testing.T) {
	flips := func(bits ...int) (events []event.Event) {
		for i, bit := range bits {
			m := mismatchOf(uint64(i), "x")
			m.Findings = []event.Finding{{Kind: event.Bitflip, Offset: int64(i), Length: 1, Bits: []int{bit}}}
			events = append(events, m)
		}
		return events
	}
	page := func(events ...event.Event) string { return render(t, Options{Format: FormatHTML}, events...) }
	says(t, page(flips(4, 12, 4)...), "in each of the 3 mismatches examined", "always bit 4 (0x10)")
	says(t, page(flips(4, 5, 4)...), "flipped", "!always")
	says(t, page(flips(4, 4)...), "!always")
	says(t, page(append(flips(4, 4, 4), mismatchOf(9, "x"))...), "in 3 of the 4 mismatches", "!always")
	says(t, page(mismatchOf(1, "a"), mismatchOf(2, "b"), mismatchOf(3, "c")), "The fingerprint", "!same wrong bytes")
}

func TestInjectedDamageDoesNotExcuseAnotherRuns(t *testing.T) {
	injected, other := mismatchOf(1, "x"), mismatchOf(1, "x")
	injected.Run, injected.Injected = "other", "bitflip"
	for _, format := range []Format{FormatText, FormatHTML} {
		says(t, render(t, Options{Format: format}, injected, other),
			"injected some of", "!no evidence against", "!on purpose")
	}
}
