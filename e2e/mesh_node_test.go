package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"wireproof/internal/event"
)

// endsWith checks the last line of the results.
func (p *process) endsWith(want string) *process {
	p.t.Helper()
	if !strings.HasSuffix(p.stdout.String(), "\n"+want+"\n") {
		p.t.Errorf("the last line is not %q: %v", want, p)
	}
	return p
}

func TestMeshOfOneNodeSuspectsItOnlyIfSeveralPeersHadDamage(t *testing.T) {
	t.Parallel()
	_, addresses := meshReceivers(t, 4)
	_, bad := listen(t, "inject", addresses[3], "--kind", "bitflip", "--direction", "forward", "--offset", "20K",
		"--connections", "1-")
	gate := func(node string, peers ...string) *process {
		return start(t, slices.Concat(strings.Fields("mesh -n 100K -P 2 --log log --node "+node), peers)...)
	}
	// The list has the node under another spelling.
	gate(strings.Replace(addresses[0], "127.0.0.1", "localhost", 1), addresses...).exits(0).
		says("600.0 KiB at most").endsWith("intact: n0 and 3 peers verified 600.0 KiB, on loopback only")

	const suspect = "corrupt with all 3 peers: suspect n3, or a hop its paths share"
	p := gate(bad, addresses...).exits(1).endsWith(suspect)
	start(t, "report", filepath.Join(p.Dir, "log")).exits(1).endsWith(suspect)

	const notShown = "corrupt with peer n3 only: no fault is shown in n0"
	gate(addresses[0], addresses[1], addresses[2], bad).exits(1).endsWith(notShown)
	gate(addresses[0], bad).exits(1).endsWith(notShown)
}

func TestAPairThatVerifiesTooLittleIsIncomplete(t *testing.T) {
	t.Parallel()
	_, addresses := meshReceivers(t, 3)
	meshMatrix(meshOf(t, addresses, "-n 10K --repeat 2 --min-bytes 20K").exits(0), "-..", ".-.", "..-")

	// In a sample, --bidir gives each pair half of -n.
	const reason = "10.0 KiB verified, under --min-bytes 11K"
	p := meshOf(t, addresses, "-n 20K --bidir --rounds 1 --min-bytes 11K --log log --report junit.xml").exits(3)
	s := meshMatrix(p, "-??", "?-?", "??-")
	if s.Pairs[0].Reason != reason || await[*event.Plan](p).MinBytes != 11<<10 {
		t.Errorf("%v", p)
	}
	junit, _ := os.ReadFile(filepath.Join(p.Dir, "junit.xml"))
	if strings.Count(string(junit), `<error message="`+reason) != 6 {
		t.Errorf("the report is %s", junit)
	}
	start(t, "report", filepath.Join(p.Dir, "log")).exits(3).says(reason, "--min-bytes 11K --rounds 1")
}

func TestMeshOfOneNodeRefusesWhatCouldNotPass(t *testing.T) {
	t.Parallel()
	for flags, want := range map[string]string{
		"a b --node=":                    "--node: ",
		"a b --node= --ssh":              "--node: ",
		"a --node A":                     "at least two receivers",
		"a b -t 1 -b 8M --min-bytes 10M": "no pair could meet --min-bytes 10M",
	} {
		meshOf(t, nil, "--dry-run "+flags).exits(2).says(want)
	}
}
