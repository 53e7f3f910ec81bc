package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"wireproof/internal/event"
)

// meshReceivers starts receivers named n0, n1 and so on.
func meshReceivers(t *testing.T, count int, flags ...string) (receivers []*process, addresses []string) {
	t.Helper()
	for i := range count {
		p, address := listen(t, append([]string{"receive", "--name", fmt.Sprint("n", i)}, flags...)...)
		receivers, addresses = append(receivers, p), append(addresses, address)
	}
	return receivers, addresses
}

func meshOf(t *testing.T, addresses []string, flags string) *process {
	t.Helper()
	return start(t, slices.Concat([]string{"mesh", "--json", "-P", "2"}, addresses, strings.Fields(flags))...)
}

// meshMatrix checks each pair's verdict, a row for each sender: '.' is intact,
// 'X' corrupt, '?' incomplete and '-' not tested.
func meshMatrix(p *process, rows ...string) *event.Summary {
	p.t.Helper()
	nodes, s := await[*event.Plan](p).Nodes, await[*event.Summary](p)
	got := slices.Repeat([]string{strings.Repeat("-", len(nodes))}, len(nodes))
	for _, pair := range s.Pairs {
		mark := map[event.Verdict]string{event.Intact: ".", event.Corrupt: "X", event.Incomplete: "?"}[pair.Verdict]
		row, column := slices.Index(nodes, pair.Sender), slices.Index(nodes, pair.Receiver)
		got[row] = got[row][:column] + mark + got[row][column+1:]
	}
	if !slices.Equal(got, rows) {
		p.t.Fatalf("matrix %q, want %q: %v", got, rows, p)
	}
	return s
}

func TestMeshAddsUpPassesOverEveryPair(t *testing.T) {
	t.Parallel()
	receivers, addresses := meshReceivers(t, 3, "--name", "same", "--label", "zone=b")
	p := meshOf(t, addresses, "-n 100K --repeat 2 --log log --report junit.xml").exits(0)
	s := meshMatrix(p, "-..", ".-.", "..-")
	var progress int64
	for _, interval := range events[*event.Interval](p) {
		progress += interval.BytesVerified
	}
	const want = 6 * 2 * 100 << 10
	if s.BytesVerified != want || s.BytesSent != want || progress != want || len(s.Hosts) != 3 ||
		s.Hosts[2].Labels["zone"] != "b" {
		t.Errorf("intervals have %d bytes, and the summary is %+v", progress, s)
	}
	if junit, _ := os.ReadFile(filepath.Join(p.Dir, "junit.xml")); strings.Count(string(junit), "<testcase") != 6 {
		t.Errorf("the report is %s", junit)
	}
	if child := await[*event.Start](receivers[0]); child.Parent != s.Run || len(events[*event.Start](p)) != 0 {
		t.Errorf("a node logged %+v for mesh %s: %v", child, s.Run, p)
	}
	logs := receivers[0].stdout.String() + receivers[1].stdout.String() + p.stdout.String()
	if all := await[*event.Summary](pipe(t, logs, "report", "--json").exits(0)); all.BytesVerified != s.BytesVerified {
		t.Errorf("the nodes' logs and the coordinator's add up to %d bytes", all.BytesVerified)
	}
	start(t, "report", filepath.Join(p.Dir, "log")).exits(0).says("least tested 200.0 KiB")
}

func TestMeshNamesABadReceiverAndBringsItsDumpsBack(t *testing.T) {
	t.Parallel()
	_, addresses := meshReceivers(t, 4)
	// Connection 0 is the coordinator's.
	_, addresses[2] = listen(t, "inject", addresses[2], "--direction", "forward", "--offset", "100K", "--connections",
		"1-")
	p := meshOf(t, addresses, "-n 1M --max-dumps 1 --repeat 2").exits(1)
	s := meshMatrix(p, "-.X.", ".-X.", "..-.", "..X-")
	if len(s.Suspects) != 1 || s.Suspects[0].Kind != event.SuspectReceiver ||
		*s.Suspects[0].Receiver != (event.Node{Name: "n2", Address: addresses[2]}) {
		t.Errorf("suspects: %v", p)
	}
	var frames, dumps int64
	for _, m := range events[*event.Mismatch](p) {
		frames += m.Frames
		if m.Parent != s.Run || m.Run == s.Run || m.Receiver != *s.Suspects[0].Receiver {
			t.Errorf("mismatch %+v", m)
		}
		if m.Dump != nil {
			dumps++
			start(t, "diff", filepath.Join(p.Dir, *m.Dump)).exits(1).says("moved", addresses[2])
		}
	}
	if frames != s.Mismatches || dumps != 3 || s.Dumps != 3 {
		t.Errorf("%d damaged frames and %d dumps, and the summary has %d and %d", frames, dumps, s.Mismatches, s.Dumps)
	}
	pipe(t, meshOf(t, addresses, "-n 1M --dump -").exits(1).stdout.String(), "diff").exits(1).says("moved")
}

func TestMeshShipsThePayloadFileOverADamagedLink(t *testing.T) {
	t.Parallel()
	_, addresses := meshReceivers(t, 2)
	// Random, as the control channel would compress text to less than one fault's worth.
	content := make([]byte, 192_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	flags := "-n 300K --payload-file " + writeFile(t, "payload", content)
	meshMatrix(meshOf(t, addresses, flags).exits(0), "-.", ".-")
	for _, kind := range []string{"overwritten", "dropped"} {
		_, front := listen(t, "inject", addresses[1], "--kind", kind, "--direction", "forward", "--every", "16K",
			"--offset", "8K", "--connections", "0")
		p := meshOf(t, []string{addresses[0], front}, flags).exits(3).says("between the coordinator and n1")
		if s := meshMatrix(p, "-.", ".-"); len(s.Suspects) != 0 || s.Mismatches != 0 {
			t.Errorf("%s: %v", kind, p)
		}
	}
}

func TestMeshSamplesAndSaysWhatItLeftOut(t *testing.T) {
	t.Parallel()
	receivers, addresses := meshReceivers(t, 4)
	p := meshOf(t, addresses, "-t 1 -b 1M --rounds 1 --concurrency 1").exits(0).says("left out 8 of the 12")
	plan, s := await[*event.Plan](p), await[*event.Summary](p)
	if plan.Pairs != 4 || plan.Seconds != 4 || len(s.Pairs) != 4 || s.Seconds < 4 {
		t.Errorf("%v", p)
	}
	heard := receivers[0].stdout.String()
	start(t, append([]string{"mesh", "--dry-run", "--repeat", "2"}, addresses...)...).exits(0).
		says("12 directed pairs in 3 rounds", "about 30 s", "fill the NICs")
	if strings.Contains(receivers[0].stdout.String()[len(heard):], `"start"`) {
		t.Error("a dry run began a test")
	}
}

func TestMeshReadsNodesAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	text := "# rack 1\r\n\r\n192.0.2.1\r\n  vm2:7000  # spare\r\n[2001:db8::1]\r\nVM2:7000"
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	for _, saved := range []string{text, "\ufeff" + text, wide, strings.ReplaceAll(text, "\n", "")} {
		plan := await[*event.Plan](pipe(t, saved, "mesh", "--json", "--dry-run", "--nodes", "-").exits(0))
		if !slices.Equal(plan.Nodes, []event.Node{
			{Name: "192.0.2.1", Address: "192.0.2.1:20165"}, {Name: "vm2", Address: "vm2:7000"},
			{Name: "2001:db8::1", Address: "[2001:db8::1]:20165"},
		}) {
			t.Errorf("%q gave %v", saved, plan.Nodes)
		}
	}
}

func TestMeshCountsAReceiverOnceWhateverItsAddresses(t *testing.T) {
	t.Parallel()
	_, addresses := meshReceivers(t, 2)
	twin := relayTo(t, addresses[0], hop.pass)
	flags := "-n 10K -4 --dns " + strings.Replace(addresses[1], "127.0.0.1", "localhost", 1)
	meshMatrix(meshOf(t, []string{addresses[0], twin}, flags).exits(0).says("again, and is left out"), "-.", ".-")
	short := meshOf(t, []string{addresses[0], twin}, flags+" --expect 3").exits(3)
	meshMatrix(short.says("3 nodes were expected and 2 found"), "-.", ".-")
	meshOf(t, []string{addresses[0], twin}, "").exits(2).says("at least two receivers")
	meshMatrix(meshOf(t, addresses[:1], "--expect 2").exits(3), "-")
}

func TestMeshRefusesWhatItCannotDo(t *testing.T) {
	t.Parallel()
	for flags, want := range map[string]string{
		"":                 "--nodes FILE",
		"a":                "at least two receivers",
		"a,b c":            "is not HOST",
		"a b -t 0":         "give --repeat",
		"a b --repeat 0":   "out of range",
		"a b --rounds -1":  "negative",
		"a b -B 127.0.0.1": "every node dials",
		"a b --name c":     "describe a node",
		"--nodes absent":   "--nodes: open absent",
		"--nodes " + writeFile(t, "empty", []byte("# none\n")):           "lists no node",
		"--nodes " + writeFile(t, "table", []byte("a\nNAME   STATUS\n")): "line 2",
	} {
		meshOf(t, nil, "--dry-run "+flags).exits(2).says(want)
	}
}

func TestLabelsOfANodesFileJoinTheNodesOwn(t *testing.T) {
	t.Parallel()
	_, addresses := meshReceivers(t, 2, "--label", "zone=own", "--label", "rack=7")
	list := fmt.Sprintf("[db]\n%s zone=a\nsecond ansible_host=%s ansible_password=x\n", addresses[0], addresses[1])
	s := meshMatrix(meshOf(t, nil, "-n 10K --nodes "+writeFile(t, "hosts", []byte(list))).exits(0), "-.", ".-")
	if got := fmt.Sprint(s.Hosts[0].Labels, s.Hosts[1].Labels); got != "map[rack:7 zone:a] map[rack:7 zone:own]" {
		t.Error(got)
	}
}
