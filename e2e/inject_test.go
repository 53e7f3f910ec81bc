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
	t.Parallel()
	for _, kind := range event.DamageKinds() {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			for direction, flags := range map[event.Direction]string{event.Forward: "", event.Reverse: "-R"} {
				_, address := injectedPath(t, "--kind", string(kind), "--count", "1")
				sender := sendTo(t, address, "-n 1M --pattern random "+flags).exits(1)
				m := await[*event.Mismatch](sender)
				found := slices.ContainsFunc(m.Findings, func(f event.Finding) bool { return f.Kind == kind })
				if m.Direction != direction || !found {
					t.Errorf("want %s going %s: %v", kind, direction, sender)
				}
			}
		})
	}
}
