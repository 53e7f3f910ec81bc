package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"wireproof/internal/event"
)

// TestScripts runs testdata/*.txtar with wireproof on the PATH and a token set. To testscript's commands it adds:
//
//	exits CODE PROGRAM ARG...    run a program, which must exit with exactly this code
//	listen NAME ARG...           start `wireproof ARG... --json` on a free loopback port; $NAME is its address
//	interrupt NAME               send that process an interrupt
//	ends NAME CODE               wait for it to exit with this code; its output becomes stdout and stderr
//	[!] says PHRASE...           each phrase is on stdout or stderr, however it is wrapped
//	[!] field EVENT.PATH VALUE   a field of the first such event on stdout, as in summary.pairs.0.verdict;
//	                             a last step of "len" is the length of a list
func TestScripts(t *testing.T) {
	t.Parallel()
	testscript.RunT(scriptT{t}, testscript.Params{
		Dir:                 "testdata",
		RequireExplicitExec: true,
		Deadline:            scriptDeadline(t),
		Setup: func(env *testscript.Env) error {
			env.Setenv("PATH", filepath.Dir(binary)+string(os.PathListSeparator)+env.Getenv("PATH"))
			env.Setenv("WIREPROOF_TOKEN", token)
			env.Setenv("GORACE", "halt_on_error=1 atexit_sleep_ms=0")
			t := env.T().(scriptT).T
			env.Values[scriptKey{}] = &scriptState{t, map[string]*process{}}
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": scriptExits, "listen": scriptListen, "interrupt": scriptInterrupt, "ends": scriptEnds,
			"says": scriptSays, "field": scriptField,
		},
	})
}

// scriptT lets a script's commands reach its *testing.T, and so share the harness with the other tests.
type scriptT struct{ *testing.T }

func (t scriptT) Run(name string, f func(testscript.T)) {
	t.T.Run(name, func(t *testing.T) { f(scriptT{t}) })
}

func (scriptT) Verbose() bool { return testing.Verbose() }

// scriptDeadline only ends a hang. Scripts wait for their turn among the parallel tests, so it is the suite's own.
func scriptDeadline(t *testing.T) time.Time {
	if deadline, ok := t.Deadline(); ok {
		return deadline
	}
	return time.Now().Add(time.Hour)
}

func scriptExits(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) < 2 {
		ts.Fatalf("usage: exits CODE PROGRAM ARG...")
	}
	code := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(code) != args[0] || strings.Contains(ts.ReadFile("stderr"), "goroutine ") {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

// scriptState is what a script's commands share; it is stored under scriptKey.
type scriptState struct {
	t         *testing.T
	listeners map[string]*process
}

type scriptKey struct{}

func scriptListen(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) < 2 {
		ts.Fatalf("usage: listen NAME ARG...")
	}
	state := ts.Value(scriptKey{}).(*scriptState)
	p := command(state.t, append(args[1:], "--json", "--listen", "127.0.0.1:0")...)
	p.Dir = ts.MkAbs(".")
	p.Env = append(p.Env, "WIREPROOF_TOKEN="+ts.Getenv("WIREPROOF_TOKEN"))
	state.listeners[args[0]] = p.start()
	ts.Defer(func() {
		_ = p.Process.Kill()
		<-p.exited
	})
	ts.Setenv(args[0], await[*event.Listening](p).Address)
}

func scriptListener(ts *testscript.TestScript, name string) *process {
	p := ts.Value(scriptKey{}).(*scriptState).listeners[name]
	if p == nil {
		ts.Fatalf("no listener is called %s", name)
	}
	return p
}

func scriptInterrupt(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) != 1 {
		ts.Fatalf("usage: interrupt NAME")
	}
	ts.Check(scriptListener(ts, args[0]).Process.Signal(os.Interrupt))
}

func scriptEnds(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) != 2 {
		ts.Fatalf("usage: ends NAME CODE")
	}
	code, err := strconv.Atoi(args[1])
	ts.Check(err)
	p := scriptListener(ts, args[0]).exits(code)
	fmt.Fprint(ts.Stdout(), p.stdout.String())
	fmt.Fprint(ts.Stderr(), p.stderr.String())
}

func scriptSays(ts *testscript.TestScript, negated bool, phrases []string) {
	if len(phrases) == 0 {
		ts.Fatalf("usage: says PHRASE...")
	}
	all := strings.Join(strings.Fields(ts.ReadFile("stdout")+" "+ts.ReadFile("stderr")), " ")
	for _, phrase := range phrases {
		if found := strings.Contains(all, phrase); found == negated {
			ts.Fatalf("the output holds %q: %v", phrase, found)
		}
	}
}

func scriptField(ts *testscript.TestScript, negated bool, args []string) {
	if len(args) != 2 {
		ts.Fatalf("usage: field EVENT.PATH VALUE")
	}
	path := strings.Split(args[0], ".")
	for line := range strings.Lines(ts.ReadFile("stdout")) {
		var fields map[string]any
		decoder := json.NewDecoder(strings.NewReader(line))
		decoder.UseNumber()
		ts.Check(decoder.Decode(&fields))
		if fields["event"] != path[0] {
			continue
		}
		if got := lookUp(fields, path[1:]); (got == args[1]) == negated {
			ts.Fatalf("%s is %q", args[0], got)
		}
		return
	}
	ts.Fatalf("no %s event on stdout", path[0])
}

// lookUp follows a path into decoded JSON. What is absent is the empty string.
func lookUp(value any, path []string) string {
	for _, step := range path {
		list, _ := value.([]any)
		object, _ := value.(map[string]any)
		value = object[step]
		if step == "len" {
			value = len(list)
		} else if i, err := strconv.Atoi(step); err == nil && i < len(list) {
			value = list[i]
		}
	}
	if value == nil {
		return ""
	}
	return fmt.Sprint(value)
}
