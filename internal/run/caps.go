package run

import (
	"errors"
	"fmt"

	"wireproof/internal/session"
	"wireproof/internal/settings"
)

// Caps are the largest test that a receiver takes. Zero is no cap.
type Caps struct {
	MaxRate settings.Rate
	MaxTime settings.Duration
}

func (c Caps) allow(test settings.Test) error {
	switch {
	case c.MaxRate > 0 && (test.Bitrate == 0 || test.Bitrate > c.MaxRate):
		return fmt.Errorf("its --max-rate is %v\ngive -b %v or less", c.MaxRate, c.MaxRate)
	case c.MaxTime > 0 && (test.Limit() == 0 || test.Time > c.MaxTime):
		return fmt.Errorf("its --max-time is %v\ngive -t %v or less", c.MaxTime, c.MaxTime)
	}
	return nil
}

// maxMemory is what the buffers of all of a receiver's runs may take.
const maxMemory = 2 * settings.MaxMemory

// fitTogether refuses a test that would take from the others what they need.
func fitTogether(tests []settings.Test) error {
	memory, descriptors := int64(0), spareDescriptors
	for _, test := range tests {
		memory, descriptors = memory+test.Memory(), descriptors+test.Descriptors()
	}
	switch {
	case memory > int64(maxMemory):
		return fmt.Errorf("the receiver is busy: its runs would need more than %v of buffers", maxMemory)
	case descriptors > session.DescriptorLimit():
		return errors.New("the receiver is busy: its runs would need more file descriptors than its 'ulimit -n' allows")
	}
	return nil
}
