//go:build !linux

package sender

import (
	"errors"
	"io"

	"wireproof/internal/settings"
)

var errNeedsLinux = errors.New("it needs Linux")

type pages struct {
	memory []byte
}

func (*pages) mapReadOnly(settings.WriteMode, int, func()) error { return errNeedsLinux }

// Close does nothing, as no pages can be mapped.
func (*pages) Close() error { return nil }

func canLend(settings.WriteMode) error { return errNeedsLinux }

func newLender(settings.WriteMode, io.Writer, *Pool) (writer, error) { return nil, errNeedsLinux }
