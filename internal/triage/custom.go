package triage

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"wireproof/internal/event"
	"wireproof/internal/settings"
)

// Custom is an overlay of the user's.
type Custom struct {
	Name string
	// when lists the kinds of finding that call for it; empty is any.
	when    []event.Kind
	changes []change
}

type change struct{ flag, value string }

// overlayName is compiled on first use, to keep it out of every start-up.
var overlayName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\pL\pN][\pL\pN_.+-]{0,63}$`) })

// ParseCustom reads "name:key=value,...". A switch needs no value.
func ParseCustom(text string) (Custom, error) {
	name, list, _ := strings.Cut(text, ":")
	c := Custom{Name: strings.TrimSpace(name)}
	if !overlayName().MatchString(c.Name) {
		return c, errors.New("want a name of up to 64 letters, digits and dashes first, as in slow:parallel=4,bitrate=1G")
	}
	for item := range strings.SplitSeq(list, ",") {
		key, value, valued := strings.Cut(item, "=")
		if key = strings.ToLower(strings.TrimLeft(strings.TrimSpace(key), "-")); key == "" && !valued {
			continue
		}
		if err := c.add(key, strings.TrimSpace(value), valued); err != nil {
			return c, err
		}
	}
	if len(c.changes) == 0 {
		return c, errors.New("it changes nothing: want NAME:KEY=VALUE, as in slow:parallel=4,bitrate=1G")
	}
	return c, c.Apply(settings.Default()).Validate()
}

func (c *Custom) add(key, value string, valued bool) error {
	test := settings.Default()
	switch flag := flagsOf(&test).Lookup(key); {
	case key == "when":
		kind, kinds := event.Kind(strings.ToLower(value)), append(event.DamageKinds(), event.Unaligned)
		if c.when = append(c.when, kind); !slices.Contains(kinds, kind) {
			return fmt.Errorf("%q is not a kind of finding\nchoose from %s", value, strings.Trim(fmt.Sprint(kinds), "[]"))
		}
		return nil
	case slices.Contains(ManagedFlags(), key), key == "max-dumps":
		return fmt.Errorf("an overlay cannot change %s, which is the same for all runs of a triage", key)
	case flag != nil && !valued && flag.NoOptDefVal == "":
		return fmt.Errorf("%s needs a value", key)
	case flag != nil && !valued:
		value = flag.NoOptDefVal
	}
	c.changes = append(c.changes, change{key, value})
	return test.Set(key, value)
}

// ManagedFlags are the test flags that triage sets by itself.
func ManagedFlags() []string { return []string{"on-mismatch", "retries", "reconnect"} }

// Apply returns a test with the overlay's changes.
func (c Custom) Apply(test settings.Test) settings.Test {
	for _, change := range c.changes {
		_ = test.Set(change.flag, change.value) // ParseCustom has tried it
	}
	return test
}

// customs is the plugin that proposes the user's overlays.
type customs []Custom

func (customs) Name() string { return "user" }

func (all customs) Overlays() (names []string) {
	for _, c := range all {
		names = append(names, c.Name)
	}
	return names
}

func (all customs) Propose(f Failure) (overlays []Overlay) {
	for _, c := range all {
		if len(c.when) == 0 || slices.ContainsFunc(c.when, f.Has) {
			// One value of a flag that reproduces says little of its others.
			overlays = append(overlays, Overlay{Name: c.Name, Test: c.Apply(f.Test), Factor: Factor(c.Name), Narrows: true})
		}
	}
	return overlays
}
