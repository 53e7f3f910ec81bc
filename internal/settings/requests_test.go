package settings_test

import (
	"slices"
	"testing"

	"wireproof/internal/settings"
)

func TestRequestsAreReadFromOverlaysAndPrinted(t *testing.T) {
	overlay, err := settings.ParseOverlay("two:requests=Cache,range,mirror")
	if err != nil {
		t.Fatal(err)
	}
	test := overlay.Apply(settings.Default())
	if got := test.Args(); !slices.Equal(got, []string{"--mirror", "--requests", "range,cache"}) {
		t.Errorf("printed as %q", got)
	}
	if test.Requests.Has(settings.RequestPlain) || len(test.Requests.Kinds()) != 2 {
		t.Errorf("%q has %v", test.Requests, test.Requests.Kinds())
	}
	if got := settings.Default().Requests.Kinds(); !slices.Equal(got, settings.AllRequests()) {
		t.Errorf("the default sends only %v", got)
	}
	if test.Requests = "range,teapot"; test.Validate() == nil {
		t.Error("a peer's unknown kind was accepted")
	}
}
