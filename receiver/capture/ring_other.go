//go:build !linux

package capture

import "errors"

func openRing() (source, error) { return nil, errors.New("that needs Linux") }
