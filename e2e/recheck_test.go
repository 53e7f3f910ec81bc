package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"wireproof/internal/event"
)

// damagedPath is a receiver behind a proxy that does damage, and the address that reaches it.
func damagedPath(t *testing.T, name string, flags ...string) string {
	t.Helper()
	_, receiver := listen(t, "receive", "--name", name)
	_, address := listen(t, append([]string{"inject", receiver, "--every", "100K"}, flags...)...)
	return address
}

func cleanPath(t *testing.T, name string) string {
	t.Helper()
	_, address := listen(t, "receive", "--name", name)
	return address
}

func dumpsOf(p *process) string { return filepath.Join(p.Dir, "wireproof-dumps") }

func recheck(t *testing.T, code int, outcome event.RecheckOutcome, args ...string) (*process, *event.Recheck) {
	t.Helper()
	p := start(t, append([]string{"recheck", "--json"}, args...)...).exits(code)
	answer := await[*event.Recheck](p)
	if answer.Outcome != outcome || (answer.Seen > 0) != (outcome == event.NotFixed) ||
		outcome == event.Fixed && answer.Expected < 30 {
		t.Fatalf("got %+v, want %s: %v", answer, outcome, p)
	}
	return p, answer
}

func saved(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "old.jsonl")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

var times = regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:.]+Z|"(from_ms|to_ms|seconds)":[\d.e+-]+`)

// moved saves events with another address, which stands for a repair. They then all come
// at once, since on a busy machine a steady fault may seem to pause.
func moved(t *testing.T, log, from, to string) string {
	t.Helper()
	return saved(t, times.ReplaceAllStringFunc(strings.ReplaceAll(log, from, to), func(text string) string {
		if field, _, isField := strings.Cut(text, `":`); isField {
			return field + `":0`
		}
		return "2025-01-01T00:00:00Z"
	}))
}

func TestRecheckOfOnePath(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string]string{
		"TCP":        "",
		"in reverse": "-R",
		"both ways":  "--bidir",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			damaged, address := damagedPath(t, "beta"), cleanPath(t, "beta")
			args := append(strings.Fields("send --json -P 4 -n 2M --on-mismatch continue "+flags), damaged)
			found := start(t, args...).exits(1)
			recheck(t, 1, event.NotFixed, dumpsOf(found))

			old := moved(t, found.stdout.String(), damaged, address)
			p, _ := recheck(t, 0, event.Fixed, old)
			if first := events[*event.Notice](p)[0]; !strings.Contains(first.Message, address) {
				t.Errorf("it did not begin with its host: %v", p)
			}
			pipe(t, p.stdout.String(), "report").exits(0).says("Conclusion: fixed:", "and none came")
			recheck(t, 3, event.NotShown, old, "-n", "100K")
		})
	}
}

func TestRecheckOfACluster(t *testing.T) {
	t.Parallel()
	damaged := damagedPath(t, "d", "--direction", "forward")
	args, nodes := strings.Fields("mesh --json -P 4 -n 2M --on-mismatch continue "+damaged), []*process{}
	for _, name := range []string{"a", "b", "c"} {
		p, address := listen(t, "receive", "--name", name)
		args, nodes = append(args, address), append(nodes, p)
	}
	found := start(t, args...).exits(1)
	recheck(t, 1, event.NotFixed, dumpsOf(found))

	old := moved(t, found.stdout.String(), damaged, cleanPath(t, "d"))
	p, _ := recheck(t, 0, event.Fixed, old)
	pairs := await[*event.Summary](p).Pairs
	if len(pairs) != 3 || slices.ContainsFunc(pairs, func(p event.Pair) bool { return p.Receiver.Name != "d" }) {
		t.Errorf("the pairs are not those that were corrupt: %v", p)
	}
	_ = nodes[0].Process.Kill()
	<-nodes[0].exited
	_, answer := recheck(t, 3, event.NotShown, old, "--connect-timeout", "1s")
	if !strings.Contains(answer.Conclusion, await[*event.Listening](nodes[0]).Address) {
		t.Errorf("the absent node is not named in %q", answer.Conclusion)
	}
}

// Each of these was saved by a release, with its receiver at 127.0.0.1:31002.
func TestRecheckOfReleasedLogs(t *testing.T) {
	t.Parallel()
	paths, _ := filepath.Glob("testdata/released/*")
	if len(paths) == 0 {
		t.Fatal("there are no logs")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			recheck(t, 1, event.NotFixed, moved(t, string(text), "127.0.0.1:31002", damagedPath(t, "beta")))
			recheck(t, 0, event.Fixed, moved(t, string(text), "127.0.0.1:31002", cleanPath(t, "beta")))
		})
	}
}

func TestALogIsOnlyData(t *testing.T) {
	t.Parallel()
	address := damagedPath(t, "beta")
	log := start(t, "send", address, "-n", "2M", "--name", "alpha", "--json").exits(1).stdout.String()
	marker := filepath.Join(t.TempDir(), "ran")
	with := func(words string) string {
		return saved(t, strings.ReplaceAll(log, "wireproof send ", "wireproof send "+words+" "))
	}
	for _, flag := range []string{"--proxy-command", "--ssh-command", "--payload-file"} {
		start(t, "recheck", with(flag+" 'touch "+filepath.ToSlash(marker)+"'")).exits(2).says(flag, "give it again")
	}
	start(t, "recheck", with("--ssh -- '-oProxyCommand=touch "+filepath.ToSlash(marker)+"'")).exits(2)
	recheck(t, 1, event.NotFixed, with("--log "+filepath.ToSlash(marker)+" --token-file /nonexistent"))
	if _, err := os.Stat(marker); err == nil {
		t.Error("the log made a file")
	}

	elsewhere := strings.ReplaceAll(log, `"name":"alpha","address":"127.0.0.1`, `"name":"alpha","address":"192.0.2.1`)
	clean := cleanPath(t, "beta")
	_, answer := recheck(t, 3, event.NotShown, saved(t, strings.ReplaceAll(elsewhere, address, clean)))
	if !strings.Contains(answer.Conclusion, "recheck it there") {
		t.Errorf("a path from another host gave %q", answer.Conclusion)
	}

	other := start(t, "send", damagedPath(t, "gamma"), "-n", "2M", "--json").exits(1).stdout.String()
	start(t, "recheck", saved(t, log+other)).exits(2).says("unrelated tests")
	start(t, "recheck", saved(t, start(t, "send", clean, "-n", "1M", "--json").exits(0).stdout.String())).
		exits(2).says("nothing to recheck")
	unreadable := strings.ReplaceAll(log, `"time":"`, `"time":"at `)
	start(t, "recheck", saved(t, unreadable)).exits(2).says("nothing to recheck", "cut off or damaged")
	p := start(t, "recheck", saved(t, log), "--dry-run", "--json").exits(0).says("showing a fix takes about")
	if len(events[*event.Start](p)) > 0 {
		t.Errorf("a dry run sent data: %v", p)
	}
}
