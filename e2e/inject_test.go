package e2e

import (
	"slices"
	"testing"

	"wireproof/internal/event"
)

// injectedPath starts a receiver behind a proxy, and returns the proxy.
func injectedPath(t *testing.T, flags ...string) (*process, string) {
	t.Helper()
	_, receiver := listen(t, "receive")
	return listen(t, append([]string{"inject", receiver}, flags...)...)
}

func TestInjectMakesEachKindInEachDirection(t *testing.T) {
	for _, kind := range event.DamageKinds() {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			for direction, flags := range map[event.Direction][]string{event.Forward: nil, event.Reverse: {"-R"}} {
				_, address := injectedPath(t, "--kind", string(kind), "--count", "1")
				sender := start(t, append([]string{"send", address, "--json", "-n", "1M", "--pattern", "random"}, flags...)...).exits(1)
				m := await[*event.Mismatch](sender)
				if m.Direction != direction || !slices.ContainsFunc(m.Findings, func(f event.Finding) bool { return f.Kind == kind }) {
					t.Errorf("want %s going %s: %v", kind, direction, sender)
				}
			}
		})
	}
}

func TestInjectRefusesToForwardToItself(t *testing.T) {
	proxy, address := injectedPath(t)
	_ = proxy.Process.Kill()
	<-proxy.exited
	start(t, "inject", address, "--listen", address).exits(2).says("this proxy's own address")
}
