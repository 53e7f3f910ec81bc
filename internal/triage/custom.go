package triage

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"wireproof/internal/event"
	"wireproof/internal/hint"
	"wireproof/internal/settings"
	"wireproof/report/say"
)

// Custom is an overlay of the user's.
type Custom struct {
	text, name string
	// when lists the kinds of finding that call for it; empty is any.
	when  []event.Kind
	flags []flagValue
}

type flagValue struct{ name, value string }

// overlayName is compiled on first use, to keep it out of every start-up.
var overlayName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\pL\pN][\pL\pN_.+-]{0,63}$`) })

// ParseCustom reads "name:key=value,...". A switch needs no value.
func ParseCustom(text string) (Custom, error) {
	name, list, _ := strings.Cut(text, ":")
	c := Custom{text: text, name: strings.TrimSpace(name)}
	if !overlayName().MatchString(c.name) {
		return c, errors.New("want a name of up to 64 letters, digits and dashes first, as in slow:parallel=4,bitrate=1G")
	}
	for item := range strings.SplitSeq(list, ",") {
		key, value, valued := strings.Cut(item, "=")
		key = strings.ToLower(strings.TrimLeft(strings.TrimSpace(key), "-"))
		if key == "" && !valued {
			continue
		}
		if err := c.add(key, strings.TrimSpace(value), valued); err != nil {
			return c, err
		}
	}
	if len(c.flags) == 0 {
		return c, errors.New("it changes nothing: want NAME:KEY=VALUE, as in slow:parallel=4,bitrate=1G")
	}
	return c, c.Apply(settings.Default()).Validate()
}

func (c *Custom) add(key, value string, valued bool) error {
	test := settings.Default()
	switch flag := flagsOf(&test).Lookup(key); {
	case key == "when":
		kind, kinds := event.Kind(strings.ToLower(value)), append(event.DamageKinds(), event.Unaligned)
		if !slices.Contains(kinds, kind) {
			advice := "choose from " + strings.Trim(fmt.Sprint(kinds), "[]")
			return hint.With(fmt.Errorf("%q is not a kind of finding", value), advice)
		}
		c.when = append(c.when, kind)
		return nil
	case slices.Contains(ManagedFlags(), key), key == "max-dumps":
		return fmt.Errorf("an overlay cannot change %s, which is the same for all runs of a triage", key)
	case flag != nil && !valued && flag.NoOptDefVal == "":
		return fmt.Errorf("%s needs a value", key)
	case flag != nil && !valued:
		value = flag.NoOptDefVal
	}
	c.flags = append(c.flags, flagValue{key, value})
	return test.Set(key, value)
}

// ManagedFlags are the test flags that triage sets by itself.
func ManagedFlags() []string { return []string{"on-mismatch", "retries", "reconnect"} }

// Apply returns a test with the overlay's changes.
func (c Custom) Apply(test settings.Test) settings.Test {
	for _, flag := range c.flags {
		_ = test.Set(flag.name, flag.value) // ParseCustom has tried it
	}
	return test
}

// customOverlays are partial, as one value of a flag says little about its others.
func (c Config) customOverlays() (overlays []overlay) {
	for _, custom := range c.Custom {
		overlays = append(overlays, overlay{
			name: custom.name, group: "user", factor: say.Factor(custom.name), partial: true,
			applies: func(b *baseline) bool { return len(custom.when) == 0 || slices.ContainsFunc(custom.when, b.has) },
			change:  func(_ *baseline, t *settings.Test) { *t = custom.Apply(*t) },
		})
	}
	return overlays
}
