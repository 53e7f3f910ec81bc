package hint_test

import (
	"errors"
	"fmt"
	"io"
	"testing"

	"wireproof/internal/hint"
)

func TestAdviceSurvivesWrappingAndStaysOutOfTheCause(t *testing.T) {
	inner := hint.With(io.EOF, "check the port")
	err := errors.Join(hint.With(fmt.Errorf("vm2: %w", inner), "see --help"))
	if !errors.Is(err, io.EOF) || err.Error() != "vm2: EOF" {
		t.Errorf("the cause is %q", err)
	}
	if got, want := hint.Text(err), "vm2: EOF\ncheck the port\nsee --help"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if got := hint.Text(io.EOF); got != "EOF" {
		t.Errorf("without advice: %q", got)
	}
}
