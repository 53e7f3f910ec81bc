package settings

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/pflag"

	"wireproof/internal/frame/payload"
	"wireproof/internal/hint"
)

// The limits of a test.
const (
	MaxParallel    = 30_000
	MaxLength      = Size(16 << 20)
	MaxMemory      = Size(2 << 30)
	MaxPayloadFile = Size(256 << 20)
	MaxRetries     = 100
	MaxDumps       = 100_000

	maxPort     = 65535
	minBitrate  = Rate(1000)
	minInterval = Duration(10 * time.Millisecond)
	minTimeout  = Duration(100 * time.Millisecond)
	maxTimeout  = Duration(24 * time.Hour)
)

type number interface{ ~int | ~int64 }

func within[N number](flag string, value, least, most N) error {
	if value < least || value > most {
		return fmt.Errorf("%s %v is out of range: want %v to %v", flag, value, least, most)
	}
	return nil
}

// unsetOrWithin is for a flag whose zero leaves the choice to wireproof.
func unsetOrWithin[N number](flag string, value, least, most N) error {
	if value == 0 {
		return nil
	}
	return within(flag, value, least, most)
}

// Validate says what is wrong with a test, whether flags or a peer gave it.
func (t Test) Validate() error {
	err := errors.Join(within("-P", t.Parallel, 1, MaxParallel), within("-t", t.Time, Unset, Duration(1<<62)),
		within("-n", t.Bytes, 0, maxQuantity), unsetOrWithin("-l", t.Length, 1, MaxLength),
		unsetOrWithin("-b", t.Bitrate, minBitrate, 1000_000_000_000_000),
		unsetOrWithin("-i", t.Interval, minInterval, maxTimeout), unsetOrWithin("--cport", t.ClientPort, 1, maxPort),
		within("-w", t.Window, 0, 1<<30), unsetOrWithin("-M", t.MSS, 88, 32767),
		within("--write-size", t.WriteSize, 0, 1<<30),
		within("--connect-timeout", t.ConnectTimeout, minTimeout, maxTimeout),
		within("--stall-timeout", t.StallTimeout, minTimeout, maxTimeout),
		within("--retries", t.Retries, 0, MaxRetries), within("--max-dumps", t.MaxDumps, 0, MaxDumps),
		t.validateChoices(), t.validateDatagrams(), t.validateIP())
	if err != nil {
		return err
	}
	return t.validateTogether()
}

func (t Test) validateChoices() error {
	var errs []error
	t.flagSet().VisitAll(func(flag *pflag.Flag) {
		if flag.Value.Type() != "name" {
			return
		}
		given := flag.Value.String()
		if err := flag.Value.Set(given); err != nil || flag.Value.String() != given {
			errs = append(errs, fmt.Errorf("this wireproof does not know --%s %q", flag.Name, given))
		}
	})
	return errors.Join(errs...)
}

func (t Test) validateTogether() error {
	switch {
	case t.Reverse && t.Bidir:
		return errors.New("-R and --bidir exclude each other")
	case t.Shape == HalfClose && !t.Reverse && !t.Bidir:
		return hint.With(errors.New("--shape half-close tests what comes back to the dialling side"), "add -R")
	case t.IPv4 && t.IPv6:
		return errors.New("-4 and -6 exclude each other")
	case t.PayloadFile != "" && t.Pattern != payload.Mixed:
		return errors.New("--payload-file and --pattern exclude each other")
	case t.ClientPort > 0 && t.ClientPort+t.Connections()-1 > maxPort:
		return fmt.Errorf("--cport %d leaves too few ports for %d connections", t.ClientPort, t.Connections())
	case t.Memory() > int64(MaxMemory):
		err := fmt.Errorf("%d connections with frames of %v need more than the limit of %v for buffers",
			t.Connections(), Size(t.FrameLength()), MaxMemory)
		return hint.With(err, "lower -P or -l")
	}
	return nil
}
