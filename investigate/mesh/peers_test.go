package mesh

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"wireproof/fleet"
	"wireproof/internal/event"
	"wireproof/internal/link/transport"
	"wireproof/internal/settings"
	"wireproof/run"
)

// gateOf is a mesh of the first node's pairs. A host that is called dead-N does not answer,
// and one called again-N is the first node. It collects the hosts that are dialled.
func gateOf(t *testing.T, nodes int, others ...string) (_ Config, dialled map[string]bool) {
	t.Helper()
	config, dialled := cluster(t, nodes), map[string]bool{}
	first := config.Addresses[0]
	config.Node, config.Addresses = first, append(config.Addresses, others...)
	config.Test.Parallel, config.Test.Seed = 1, 1
	config.Reach = func(ctx context.Context, end run.End, test settings.Test, hosts []string) (*fleet.Group, error) {
		isDead := func(host string) bool { return strings.HasPrefix(host, "dead") }
		live := slices.DeleteFunc(slices.Clone(hosts), isDead)
		for i, host := range live {
			if strings.HasPrefix(host, "again") {
				live[i] = first
			}
		}
		group, err := fleet.Dial(ctx, end, test, live)
		group.Members = slices.Clone(group.Members)
		for i, host := range hosts {
			if dialled[host] = true; isDead(host) {
				down := transport.Mark(errors.New(host+" is down"), transport.ErrUnreachable)
				group.Members = slices.Insert(group.Members, i, fleet.Member{Node: fleet.NodeAt(host), Failure: down})
			}
		}
		return group, err
	}
	return config, dialled
}

func TestANodeIsTestedBothWaysAndOnlyItsPeersAreDialled(t *testing.T) {
	config, dialled := gateOf(t, 8)
	s := runIntact(t, config)
	if len(s.Pairs) != 2*UsualPeers || len(dialled) != 1+UsualPeers {
		t.Errorf("dialled %v, and tested %+v", dialled, s.Pairs)
	}
	for _, pair := range s.Pairs {
		if (pair.Sender.Name == "n0") == (pair.Receiver.Name == "n0") {
			t.Errorf("tested %+v", pair)
		}
	}
	if plan, err := DryRun(config); err != nil || plan.Pairs != 8 || plan.LeftOut != 6 || plan.Bytes != s.BytesSent {
		t.Errorf("planned %+v (%v), and sent %d", plan, err, s.BytesSent)
	}
}

func TestPeersThatAreDeadOrTheNodeItselfAreReplaced(t *testing.T) {
	config, _ := gateOf(t, 3, "dead-1", "dead-2", "again-1")
	for config.Rounds = range 3 {
		for config.Test.Seed = 1; config.Test.Seed <= 4; config.Test.Seed++ {
			peers := map[string]bool{}
			for _, pair := range runIntact(t, config).Pairs {
				peers[pair.Sender.Name] = true
			}
			if want := []int{3, 2, 3}[config.Rounds]; len(peers) != want || !peers["n0"] {
				t.Errorf("--rounds %d --seed %d had the senders %v", config.Rounds, config.Test.Seed, peers)
			}
		}
	}
}

func TestANodeWithoutItsPeersIsIncomplete(t *testing.T) {
	many := make([]string, 1000)
	for i := range many {
		many[i] = fmt.Sprint("dead-", i)
	}
	for name, c := range map[string]struct {
		nodes, rounds        int
		node                 string
		others               []string
		incomplete, mostDial int
	}{
		"fewer than --rounds": {nodes: 2, rounds: 2, others: many[:1], incomplete: 2, mostDial: 3},
		"no peer answers":     {nodes: 1, others: many, incomplete: 2, mostDial: 33},
		"the node is dead":    {nodes: 6, node: "dead", incomplete: 8, mostDial: 5},
		"all are dead":        {nodes: 1, rounds: 1, node: "dead", others: many, incomplete: 2, mostDial: 2},
	} {
		config, dialled := gateOf(t, c.nodes, c.others...)
		if config.Rounds = c.rounds; c.node != "" {
			config.Node = c.node
		}
		s, err := Run(t.Context(), silentEnd("coordinator"), config)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		down := slices.DeleteFunc(s.Pairs, func(p event.Pair) bool { return !strings.HasSuffix(p.Reason, " is down") })
		if s.Verdict != event.Incomplete || len(down) != c.incomplete || len(dialled) > c.mostDial {
			t.Errorf("%s: %s after dialling %d, with %+v", name, s.Verdict, len(dialled), down)
		}
	}
}

func TestAPlanBoundsItsBytesByWhicheverLimitComesFirst(t *testing.T) {
	const second, pairs = settings.Duration(1e9), 6
	for _, c := range []struct {
		test settings.Test
		each int64
	}{
		{settings.Test{Bytes: 1000}, 1000},
		{settings.Test{Bytes: 1000, Mirror: true}, 2000},
		{settings.Test{Bytes: 1000, Bidir: true}, 1000},
		{settings.Test{Bytes: 1000, Bitrate: 800}, 1000},
		{settings.Test{Bytes: 1000, Bitrate: 800, Time: second}, 100},
		{settings.Test{Bitrate: 800, Time: second, Mirror: true}, 100},
		{settings.Test{Time: second}, 0},
	} {
		plan, err := DryRun(Config{Addresses: []string{"a", "b", "c"}, Test: c.test, Repeat: 2})
		if err != nil || plan.Bytes != 2*pairs*c.each {
			t.Errorf("%v: %+v, %v", c.test.Args(), plan, err)
		}
	}
}
