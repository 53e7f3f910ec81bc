package watch

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"testing"

	"wireproof/internal/event"
)

var year = flag.Bool("year", false, "simulate a year of 1,000 nodes, and not 12 days of 16")

// load is the most that a watch held in some time.
type load struct{ heap, disk, series int64 }

// The nodes below steady stay as they are. The receiver with the number of quarters is bad throughout.
const quarters, steady = 4, 5

// In each quarter the watch restarts, and one more node is bad for a day. Every day
// some nodes are replaced, change their addresses, or are down.
func TestMemorySeriesAndDiskStayLevel(t *testing.T) {
	nodes, days := 16, 3
	if *year {
		nodes, days = 1000, 92
	}
	simulate(t, nodes, func(c *cluster) {
		random := rand.New(rand.NewPCG(1, 1))
		var loads [quarters]load
		for quarter := range quarters {
			c.start()
			for today := range days {
				c.rate = only(always, func(r route) bool {
					return r.receiver == quarters || today == 0 && r.sender == quarter
				})
				c.churn(random, nodes+(quarter*days+today)*max(2, nodes/100), &loads[quarter])
			}
			if t.Logf("quarter %d: %+v", quarter+1, loads[quarter]); c.standing() != "receiver n4" {
				t.Fatalf("there is %q, after %q", c.standing(), c.changes)
			}
		}
		c.wantReport()
		was, now := loads[1], loads[3]
		if now.heap > was.heap*3/2 || now.disk > was.disk*3/2 || now.series > int64(nodes)+2 {
			t.Errorf("from %+v to %+v is not level", was, now)
		}
		if c.told(event.ChangeFound) != 5 || c.told(event.ChangeCleared) != 4 || c.told(event.ChangeWithdrawn) != 0 {
			t.Errorf("it told of %q", c.changes)
		}
	})
}

// churn passes a day. Its new nodes and addresses are numbered from next on.
func (c *cluster) churn(random *rand.Rand, next int, most *load) {
	other := func() *machine { return c.nodes[c.hosts[steady+random.IntN(len(c.hosts)-steady)]] }
	for i := range max(2, len(c.hosts)/100) {
		number := other().number
		if c.remove(number); i%2 == 0 {
			number = next + i
		}
		c.add(number, fmt.Sprintf("10.8.%d.%d:20165", (next+i)/250, 1+(next+i)%250))
	}
	down := other()
	for part := range 4 {
		down.down = part == 0
		c.wait(day / 4)
		most.add(c)
	}
	// These would grow the test's own memory.
	c.changes = slices.DeleteFunc(c.changes, func(change event.Change) bool { return change.Kind == event.ChangeNodes })
}

func (l *load) add(c *cluster) {
	var memory runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&memory)
	file, err := os.Stat(c.logPath)
	c.must(err)
	status, roster := c.watch.Status()
	series := int64(len(status.Standing))
	for _, node := range roster.Nodes {
		if node.Host != "" {
			series++
		}
	}
	*l = load{max(l.heap, int64(memory.HeapAlloc)), max(l.disk, file.Size()), max(l.series, series)}
}
