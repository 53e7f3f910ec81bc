package triage

import (
	"github.com/spf13/pflag"

	"wireproof/internal/printable"
	"wireproof/internal/settings"
)

func flagsOf(test *settings.Test) *pflag.FlagSet {
	flags := pflag.NewFlagSet("test", pflag.ContinueOnError)
	test.AddFlags(flags)
	return flags
}

// flagsSince prints the flags that turn base into test.
func flagsSince(test, base settings.Test) string { return printable.Command(test.ArgsSince(base)...) }

// changedFlags names the flags in which two tests differ.
func changedFlags(a, b settings.Test) (names []string) {
	other := flagsOf(&b)
	flagsOf(&a).VisitAll(func(flag *pflag.Flag) {
		if flag.Value.String() != other.Lookup(flag.Name).Value.String() {
			names = append(names, flag.Name)
		}
	})
	return names
}

// withFlagsOf copies the values of the named flags from another test.
func withFlagsOf(test, from settings.Test, names ...string) settings.Test {
	for _, name := range names {
		_ = test.Set(name, flagsOf(&from).Lookup(name).Value.String()) // a flag reads what it prints
	}
	return test
}
