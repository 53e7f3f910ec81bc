package settings

import (
	"strings"
	"testing"
)

func TestParseOverlay(t *testing.T) {
	custom, err := ParseOverlay(" slow : Parallel = 4, --bitrate=1G, reverse, time=3, when=Dropped,")
	got := custom.Apply(Default()).FlagsSince(Default())
	if err != nil || custom.Name != "slow" || got != "-P 4 -t 3s -b 1G -R" {
		t.Errorf("%q: %s, %v", custom.Name, got, err)
	}
	for text, want := range map[string]string{
		"parallel=4":          "want a name",
		"x":                   "changes nothing",
		"x:when=dropped":      "changes nothing",
		"x:P=4":               "not the long name",
		"x:parallel":          "needs a value",
		"x:parallel=0":        "out of range",
		"x:bitrate=fast":      "bits per second",
		"x:mirror,when=lost":  "not a kind of finding",
		"x:on-mismatch=retry": "cannot change",
	} {
		if _, err := ParseOverlay(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %q", text, err, want)
		}
	}
}
