package settings_test

import (
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"wireproof/internal/settings"
)

func parseOver(t *testing.T, via settings.Via, args []string) settings.Test {
	t.Helper()
	test, flags := settings.Default(), pflag.NewFlagSet("", pflag.ContinueOnError)
	test.AddFlags(flags)
	if err := flags.Parse(args); err != nil {
		t.Fatal(err)
	}
	return test.Over(via, flags.Changed)
}

func TestAProxyGetsBothWaysAndEveryShapeUnlessTold(t *testing.T) {
	for _, c := range []struct {
		via   settings.Via
		flags string
		bidir bool
		shape settings.Shape
	}{
		{settings.ViaTCP, "", false, settings.Saturate},
		{settings.ViaTCP, "--bidir --shape all", true, settings.AllShapes},
		{settings.ViaStream, "", true, settings.AllShapes},
		{settings.ViaStream, "--payload-file x", true, settings.AllShapes},
		{settings.ViaCommand, "-R", false, settings.AllShapes},
		{settings.ViaCommand, "--shape sizes", true, settings.Sizes},
		{settings.ViaHTTP, "--bidir=false --shape saturate", false, settings.Saturate},
		{settings.ViaHTTP, "--payload-file x", false, settings.AllShapes},
	} {
		test := parseOver(t, c.via, strings.Fields(c.flags))
		if printed := strings.Join(test.Args(), " "); test.Bidir != c.bidir || test.Shape != c.shape ||
			printed != c.flags || test.Validate() != nil {
			t.Errorf("%q over %q is %+v, printed as %q", c.flags, c.via, test, printed)
		}
	}
	if test := parseOver(t, settings.ViaHTTP, []string{"-R=false"}); parseOver(t, test.Via, test.Args()) != test {
		t.Errorf("%q does not repeat -R=false", test.Args())
	}
}
