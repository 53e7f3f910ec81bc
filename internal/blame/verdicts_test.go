package blame

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"wireproof/internal/event"
)

// mesh has every directed pair of n nodes. The first rule that names a verdict holds.
func mesh(n int, rules ...func(from, to int) event.Verdict) []event.Pair {
	nodes := make([]event.Node, n)
	for i := range nodes {
		nodes[i] = event.Node{Name: "node", Address: strconv.Itoa(i)}
	}
	var pairs []event.Pair
	for from := range n {
		for to := range n {
			pair := event.Pair{Sender: nodes[from], Receiver: nodes[to], Verdict: event.Intact}
			for _, rule := range slices.Backward(rules) {
				if verdict := rule(from, to); verdict != "" {
					pair.Verdict = verdict
				}
			}
			if from != to {
				pairs = append(pairs, pair)
			}
		}
	}
	return pairs
}

const anyone = -1

func when(verdict event.Verdict, sender, receiver int) func(int, int) event.Verdict {
	return func(from, to int) event.Verdict {
		if (sender == anyone || sender == from) && (receiver == anyone || receiver == to) {
			return verdict
		}
		return ""
	}
}

func bad(sender, receiver int) func(int, int) event.Verdict {
	return when(event.Corrupt, sender, receiver)
}

func TestVerdictsAloneNameTheFewestCauses(t *testing.T) {
	for name, c := range map[string]struct {
		pairs []event.Pair
		want  string
	}{
		"clean":             {mesh(10), ""},
		"one pair":          {mesh(10, bad(2, 7)), "pair 2>7;"},
		"two nodes":         {mesh(2, bad(anyone, anyone)), "pair 0>1;pair 1>0;"},
		"sender":            {mesh(10, bad(3, anyone)), "sender 3>;"},
		"receiver":          {mesh(10, bad(anyone, 3)), "receiver >3;"},
		"node":              {mesh(10, bad(3, anyone), bad(anyone, 3)), "node 3>3;"},
		"sender and a pair": {mesh(10, bad(3, anyone), bad(1, 2)), "sender 3>;pair 1>2;"},
		"two bad senders":   {mesh(4, bad(0, anyone), bad(1, anyone)), "sender 0>;sender 1>;"},
		"three bad senders": {
			mesh(4, when(event.Intact, 3, anyone), bad(anyone, anyone)), "sender 0>;sender 1>;sender 2>;",
		},
		"a pair beside one":    {mesh(4, bad(0, anyone), bad(1, 2)), "sender 0>;pair 1>2;"},
		"most of what is left": {mesh(6, bad(0, anyone), bad(1, 5), bad(2, 5)), "sender 0>;pair 1>5;pair 2>5;"},
		"two equal accounts": {
			only(mesh(4, bad(anyone, anyone)), "0>2 0>3 1>2 1>3"),
			"sender 0>(receiver >2;receiver >3;);sender 1>(receiver >2;receiver >3;);",
		},
		"a single round":       {only(mesh(4, bad(0, anyone)), "0>1 1>2 2>3 3>0"), "pair 0>1(sender 0>;receiver >1;);"},
		"half is not most":     {mesh(5, bad(0, 1), bad(0, 2)), "pair 0>1;pair 0>2;"},
		"most of completed":    {mesh(5, when(event.Incomplete, anyone, 4), bad(0, 1), bad(0, 2)), "sender 0>;"},
		"dead node":            {mesh(10, when(event.Incomplete, 4, anyone), when(event.Incomplete, anyone, 4)), ""},
		"a repeat counts once": {slices.Concat(mesh(2), mesh(2, bad(0, 1)), mesh(2, bad(0, 1))), "pair 0>1;"},
	} {
		suspects := byVerdicts(c.pairs)
		got := outline(suspects)
		if got != c.want || suspects == nil {
			t.Errorf("%s: got %q (nil: %v), want %q", name, got, suspects == nil, c.want)
		}
	}
}

func TestAMeshThatIsCorruptThroughoutSinglesOutNoNode(t *testing.T) {
	for _, n := range []int{3, 6, 40} {
		suspects := byVerdicts(mesh(n, bad(anyone, anyone)))
		sure := func(s event.Suspect) bool { return len(s.Alternatives) == 0 }
		if len(suspects) != n-1 || slices.ContainsFunc(suspects, sure) {
			t.Errorf("%d nodes: %s", n, outline(suspects))
		}
	}
}

func only(pairs []event.Pair, keep string) []event.Pair {
	return slices.DeleteFunc(pairs, func(p event.Pair) bool {
		return !strings.Contains(keep, p.Sender.Address+">"+p.Receiver.Address)
	})
}

func outline(suspects []event.Suspect) (text string) {
	for _, s := range suspects {
		text += fmt.Sprintf("%s %s>%s", s.Kind, address(s.Sender), address(s.Receiver))
		if len(s.Alternatives) > 0 {
			text += "(" + outline(s.Alternatives) + ")"
		}
		text += ";"
	}
	return text
}

func address(node *event.Node) string {
	if node == nil {
		return ""
	}
	return node.Address
}
