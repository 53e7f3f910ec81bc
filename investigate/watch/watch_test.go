package watch

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/settings"
	"wireproof/investigate"
)

func TestNodesThatComeAndGoAreNoAlarm(t *testing.T) {
	simulate(t, 12, func(c *cluster) {
		c.start()
		c.wait(time.Minute)
		c.wantVerified(12, time.Minute)
		c.machine(1).down = true
		c.remove(2)
		c.remove(3)
		c.add(3, "10.9.0.3:20165")
		c.add(12, "10.9.0.12:20165")
		c.wait(6 * time.Hour)
		c.machine(1).down, c.machine(1).instance, c.listErr = false, "restarted", errors.New("no list today")
		c.wait(6 * time.Hour)
		c.wantVerified(12, 3*time.Hour)
		c.wantReport()
		if c.stop() || c.told(event.ChangeFound) > 0 || c.told(event.ChangeNodes) != 3 || len(c.notices) != 1 {
			t.Errorf("it told of %q and %q", c.changes, c.notices)
		}
	})
}

func (c *cluster) wantVerified(count int, within time.Duration) {
	c.Helper()
	_, roster := c.watch.Status()
	listed := slices.DeleteFunc(roster.Nodes, func(n event.WatchedNode) bool { return n.Host == "" })
	isStale := func(n event.WatchedNode) bool { return time.Since(n.Verified) > within }
	if len(listed) != count || slices.ContainsFunc(listed, isStale) {
		c.Fatalf("want %d nodes verified within %v: %+v", count, within, listed)
	}
}

func TestEveryPairComesRoundOnNewPorts(t *testing.T) {
	simulate(t, 20, func(c *cluster) {
		ports, times := map[[2]int][]int{}, map[time.Duration]bool{}
		c.onSend = func(from, to *machine, round investigate.Round) {
			pair := [2]int{from.number, to.number}
			ports[pair] = append(ports[pair], round.Ports[0])
			times[time.Duration(time.Now().UnixNano())%c.watch.budget.period()/time.Minute] = true
		}
		c.start()
		c.wait(2 * 19 * c.watch.budget.period())
		repeated := 0
		for _, firsts := range ports {
			if len(firsts) != 2 {
				t.Fatalf("a pair was tested %d times in two rotations", len(firsts))
			} else if firsts[0] == firsts[1] {
				repeated++
			}
		}
		if len(ports) != 20*19 || repeated > 3 || len(times) < 45 {
			t.Errorf("%d pairs, %d on the same ports, in %d minutes of the period", len(ports), repeated, len(times))
		}
	})
}

// spending is what one node put on the wire, and when.
type spending []struct {
	time.Time
	bytes int64
}

func (all spending) mostInADay() (most int64) {
	for i, first := range all {
		var sum int64
		for _, s := range all[i:] {
			if s.Sub(first.Time) <= day {
				sum += s.bytes
			}
		}
		most = max(most, sum)
	}
	return most
}

func TestNoNodeExceedsItsBudget(t *testing.T) {
	for name, restart := range map[string]time.Duration{"steady": 2 * day, "crash loop": 41 * time.Minute} {
		t.Run(name, func(t *testing.T) {
			simulate(t, 10, func(c *cluster) {
				sent := map[int]spending{}
				c.onSend = func(from, _ *machine, round investigate.Round) {
					// A packet of 1,538 bytes on the wire has 1,448 of payload.
					bytes := round.Bytes * int64(len(round.Ports)) * 1538 / 1448
					sent[from.number] = append(sent[from.number], spending{{time.Now(), bytes}}...)
				}
				// One node is listed under two addresses, and the bursts that aim at another count too.
				c.add(0, "10.9.0.0:20165")
				c.nodes["10.9.0.0:20165"].instance = c.machine(0).instance
				c.rate = only(0.01, func(r route) bool { return r.sender == 4 })
				for began := time.Now(); time.Since(began) < 30*time.Hour; c.wait(restart) {
					c.start()
				}
				for number, all := range sent {
					// A restart forfeits the rest of its round.
					if most := all.mostInADay(); most > c.daily || name == "steady" && most < c.daily*3/4 {
						t.Errorf("n%d sent %d bytes in a day", number, most)
					}
				}
				if !c.stop() || len(sent) != 10 {
					t.Errorf("%d nodes sent, and there is %q", len(sent), c.standing())
				}
			})
		})
	}
}

func TestBudget(t *testing.T) {
	for _, c := range []struct {
		daily   int64
		flags   []string
		payload int64
		refusal string
	}{
		{daily: 1 << 30, payload: 48},
		{daily: 1 << 30, flags: []string{"mirror=true"}, payload: 24},
		{daily: 1 << 30, flags: []string{"length=64"}, payload: 24},
		{daily: 1 << 30, flags: []string{"bitrate=10M"}, payload: 11},
		{daily: 1 << 50, payload: 1024},
		{daily: 1 << 30, flags: []string{"bytes=100M"}, refusal: "too much"},
		{daily: 1 << 30, flags: []string{"bytes=1K"}, refusal: "at least 64K"},
		{daily: 0, refusal: "give at least 4M"},
	} {
		test := usualTest()
		for _, flag := range c.flags {
			name, value, _ := strings.Cut(flag, "=")
			if err := test.Set(name, value); err != nil {
				t.Fatal(err)
			}
		}
		b, err := budgetOf(c.daily, test)
		switch {
		case c.refusal != "":
			if !strings.Contains(fmt.Sprint(err), c.refusal) {
				t.Errorf("%+v: the error is %v", c, err)
			}
		case err != nil || b.payload>>20 != c.payload || b.rounds < leastRounds || (b.rounds+1)*b.cost > c.daily:
			t.Errorf("%+v: %v in each of %d rounds, %v", c, settings.Size(b.payload), b.rounds, err)
		case b.delay(b.payload, b.cost) != 0 || b.delay(b.payload, 3*b.cost) != 2*b.period():
			t.Errorf("%+v: bytes beyond the allowance do not put off the next round", c)
		}
	}
}

func TestOneFaultIsOneSeriesUntilItIsRepaired(t *testing.T) {
	for name, f := range map[string]struct {
		nodes int
		rate  func(route) float64
		want  string
		// days is the most that it may take to be placed, and to be cleared.
		days int
	}{
		"receiver": {6, only(always, into(2)), "receiver n2", 2},
		"NIC":      {6, only(always, func(r route) bool { return r.sender == 2 || r.receiver == 2 }), "node n2", 2},
		"rare":     {6, only(0.002, func(r route) bool { return r.sender == 2 }), "sender n2", 40},
		"spine":    {16, only(always, func(r route) bool { return r.spine == 1 }), "hop 10.2.0.1", 3},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, f.nodes, func(c *cluster) {
				c.start()
				c.wait(2 * day)
				c.rate = f.rate
				c.await(time.Duration(f.days)*day, 1, f.want)
				c.wantReport()
				before, _ := c.watch.Status()
				c.start()
				c.wait(time.Duration(f.days) * day / 4)
				c.start()
				after, _ := c.watch.Status()
				if c.wantReport(); c.standing() != f.want || !after.Standing[0].Since.Equal(before.Standing[0].Since) {
					t.Fatalf("before two restarts there was %+v, and now %+v", before.Standing, after.Standing)
				}
				c.rate = sound
				c.await(time.Duration(3*f.days)*day, 1, "")
				c.wantReport()
				if c.start(); c.stop() || c.told(event.ChangeFound) != 1 || c.told(event.ChangeCleared) != 1 {
					t.Errorf("it told of %q", c.changes)
				}
			})
		})
	}
}

func TestASecondFaultHasItsOwnSeriesAndDumps(t *testing.T) {
	simulate(t, 8, func(c *cluster) {
		c.rate = only(always, into(2))
		c.start()
		c.await(day, 1, "receiver n2")
		c.wait(day)
		c.rate = only(always, func(r route) bool { return r.receiver == 2 || r.sender == 5 })
		c.await(2*day, 2, "receiver n2; sender n5")
		c.wantReport()
		first, all := c.dumped["n2"], 0
		for _, count := range c.dumped {
			all += count
		}
		if limit := usualTest().MaxDumps; first < limit || first > 2*limit || all == first {
			t.Errorf("the dumps are %v", c.dumped)
		}
		c.wait(day)
		// The pair from n5 to n2 stays damaged.
		c.rate = only(always, func(r route) bool { return r.sender == 5 })
		c.await(6*day, 2, "sender n5")
		if c.wantReport(); c.told(event.ChangeFound) != 2 || c.told(event.ChangeCleared) != 1 {
			t.Errorf("it told of %q", c.changes)
		}
	})
}

func TestASuspectIsFollowedToANewAddressAndWithdrawnOnceItLeaves(t *testing.T) {
	simulate(t, 6, func(c *cluster) {
		c.rate = only(always, into(2))
		c.start()
		c.await(day, 1, "receiver n2")
		c.remove(2)
		c.add(2, "10.9.0.2:20165")
		c.wait(2 * day)
		if c.start(); c.standing() != "receiver n2" || c.told(event.ChangeFound) != 1 {
			t.Fatalf("there is %q, after %q", c.standing(), c.changes)
		}
		c.wantReport()
		c.remove(2)
		c.wait(patience)
		if c.start(); c.standing() != "receiver n2" {
			t.Fatal("the suspect did not wait for its node")
		}
		c.await(6*time.Hour, 1, "")
		if c.told(event.ChangeWithdrawn) != 1 || c.told(event.ChangeCleared) != 0 {
			t.Errorf("it told of %q", c.changes)
		}
	})
}

func TestAFaultThatIsStillThereDoesNotClear(t *testing.T) {
	for name, active := range map[string]func(since time.Duration) float64{
		"rare":           func(time.Duration) float64 { return 0.001 },
		"comes and goes": func(d time.Duration) float64 { return always * float64(1-min(1, d%day/(5*time.Hour))) },
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, 6, func(c *cluster) {
				began := time.Now()
				c.rate = func(r route) float64 { return only(active(time.Since(began)), into(2))(r) }
				c.start()
				c.wait(8 * day)
				// Nothing tells the first spell of a fault from one that is repaired.
				if cleared := c.told(event.ChangeCleared); !c.stop() || cleared > 1 || cleared == 1 && name == "rare" {
					t.Errorf("it told of %q", c.changes)
				}
			})
		})
	}
}

func TestALogMayBeCutAnywhere(t *testing.T) {
	simulate(t, 6, func(c *cluster) {
		// The first of two bursts has damage, and the log is read before the round ends and it is rewritten.
		for i := 6; i < 10; i++ {
			c.add(i, fmt.Sprintf("10.9.0.%d:20165", i))
		}
		c.rate = only(always, func(r route) bool { return r.sender%5 == 0 || r.receiver%3 == 0 })
		var text []byte
		c.onSend = func(*machine, *machine, investigate.Round) { text, _ = os.ReadFile(c.logPath) }
		c.start()
		c.wait(time.Minute)
		c.stop()
		c.rate = sound
		damage := strings.Index(string(text), `{"event":"mismatch"`)
		damage += strings.IndexByte(string(text[damage:]), '\n')
		for cut := strings.IndexByte(string(text), '\n'); cut <= len(text); cut += 1 + len(text)/40 {
			c.must(os.WriteFile(c.logPath, text[:cut], 0o600))
			for range 2 {
				if c.start(); (c.standing() != "") != (cut >= damage) {
					t.Fatalf("cut at %d, with damage from %d on, there is %q", cut, damage, c.standing())
				}
			}
			if c.stop(); cut >= damage {
				c.wantReport()
			}
		}
	})
}

func TestWhatOthersWroteIsLeftAlone(t *testing.T) {
	const summary = `{"event":"summary","schema":1,"run":"a","verdict":"intact","command":"wireproof send b"}` + "\n"
	simulate(t, 3, func(c *cluster) {
		c.daily = 64 << 30
		c.start()
		file, err := os.OpenFile(c.logPath, os.O_WRONLY|os.O_APPEND, 0)
		c.must(err)
		_, err = file.WriteString(summary)
		c.must(errors.Join(err, file.Close()))
		c.wait(4 * day)
		c.stop()
		mixed, err := os.ReadFile(c.logPath)
		c.must(err)
		if !strings.Contains(string(mixed), summary) || !strings.Contains(fmt.Sprint(c.notices), "no longer") {
			t.Errorf("the other's event is gone, or nothing was said: %q", c.notices)
		}
		own, _, _ := strings.Cut(string(mixed), "\n")
		for _, text := range []string{string(mixed), summary, "notes\n", "\n", `{"event":"sum`, own + "\nnotes\n"} {
			c.must(os.WriteFile(c.logPath, []byte(text), 0o600))
			_, err := c.open()
			now, _ := os.ReadFile(c.logPath)
			if !strings.Contains(fmt.Sprint(err), "did not write") || string(now) != text {
				t.Errorf("%.80q: the error is %v, and the file has %.80q", text, err, now)
			}
		}
	})
}
