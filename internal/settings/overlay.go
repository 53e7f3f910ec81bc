package settings

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"wireproof/internal/event"
	"wireproof/internal/hint"
	"wireproof/internal/lazy"
	"wireproof/internal/printable"
)

// Overlay is a named change to a test, as triage's --overlay gives it.
type Overlay struct {
	Text, Name string
	// When lists the kinds of finding that call for it; empty is any.
	When  []event.Kind
	flags []flagValue
}

type flagValue struct{ name, value string }

// overlayName is compiled on first use, to keep it out of every start-up.
var overlayName = lazy.Regexp(`^[\pL\pN][\pL\pN_.+-]{0,63}$`)

// ParseOverlay reads "name:key=value,...". A switch needs no value.
func ParseOverlay(text string) (Overlay, error) {
	name, list, _ := strings.Cut(text, ":")
	o := Overlay{Text: text, Name: strings.TrimSpace(name)}
	if !overlayName().MatchString(o.Name) {
		return o, errors.New("want a name of up to 64 letters, digits and dashes first, " +
			"as in slow:parallel=4,bitrate=1G")
	}
	for item := range strings.SplitSeq(list, ",") {
		key, value, valued := strings.Cut(item, "=")
		key = strings.ToLower(strings.TrimLeft(strings.TrimSpace(key), "-"))
		if key == "" && !valued {
			continue
		}
		if err := o.add(key, strings.TrimSpace(value), valued); err != nil {
			return o, err
		}
	}
	if len(o.flags) == 0 {
		return o, errors.New("it changes nothing: want NAME:KEY=VALUE, as in slow:parallel=4,bitrate=1G")
	}
	return o, o.Apply(Default()).Validate()
}

func (o *Overlay) add(key, value string, valued bool) error {
	test := Default()
	switch flag := test.flagSet().Lookup(key); {
	case key == "when":
		kind, kinds := event.Kind(strings.ToLower(value)), append(event.DamageKinds(), event.Unaligned)
		if !slices.Contains(kinds, kind) {
			advice := "choose from " + strings.Trim(fmt.Sprint(kinds), "[]")
			return hint.With(fmt.Errorf("%q is not a kind of finding", value), advice)
		}
		o.When = append(o.When, kind)
		return nil
	case o.endsIn("requests") && !valued && slices.Contains(AllRequests(), Request(key)):
		o.flags[len(o.flags)-1].value += "," + key
		return nil
	case slices.Contains(TriageFlags(), key), key == "max-dumps":
		return fmt.Errorf("an overlay cannot change %s, which is the same for all runs of a triage", key)
	case flag != nil && !valued && flag.NoOptDefVal == "":
		return fmt.Errorf("%s needs a value", key)
	case flag != nil && !valued:
		value = flag.NoOptDefVal
	}
	o.flags = append(o.flags, flagValue{key, value})
	return test.Set(key, value)
}

func (o *Overlay) endsIn(flag string) bool {
	return len(o.flags) > 0 && o.flags[len(o.flags)-1].name == flag
}

// TriageFlags are the test flags that triage sets by itself.
func TriageFlags() []string { return []string{"on-mismatch", "retries", "reconnect"} }

// Apply returns a test with the overlay's changes.
func (o Overlay) Apply(test Test) Test {
	for _, flag := range o.flags {
		_ = test.Set(flag.name, flag.value) // ParseOverlay has tried it
		if flag.name == "reverse" && test.Reverse {
			test.Bidir = false
		}
	}
	return test
}

// FlagsSince prints the flags that turn base into t.
func (t Test) FlagsSince(base Test) string { return printable.Command(t.ArgsSince(base)...) }

// Changed names the flags in which two tests differ.
func (t Test) Changed(other Test) (names []string) {
	theirs := other.flagSet()
	t.flagSet().VisitAll(func(flag *pflag.Flag) {
		if flag.Value.String() != theirs.Lookup(flag.Name).Value.String() {
			names = append(names, flag.Name)
		}
	})
	return names
}

// With copies the values of the named flags from another test.
func (t Test) With(from Test, names ...string) Test {
	for _, name := range names {
		_ = t.Set(name, from.flagSet().Lookup(name).Value.String()) // a flag reads what it prints
	}
	return t
}
