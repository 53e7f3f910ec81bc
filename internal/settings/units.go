package settings

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"wireproof/internal/lazy"
)

// maxQuantity keeps sums and products of sizes and rates far from overflow.
const maxQuantity = 1 << 60

// Size is a number of bytes. Its suffixes count in 1024s.
type Size int64

// Set implements pflag.Value.
func (s *Size) Set(text string) error {
	n, ok := parseQuantity(text, 1024)
	if !ok {
		return errors.New("want a size such as 512, 64K, 1MiB or 1.5G")
	}
	*s = Size(n)
	return nil
}

func (s Size) String() string { return exactly(int64(s), 1024) }

// Type implements pflag.Value.
func (Size) Type() string { return "size" }

// Rate is in bits per second. Its suffixes count in 1000s.
type Rate int64

// Set implements pflag.Value.
func (r *Rate) Set(text string) error {
	text = strings.TrimSpace(text)
	if strings.Contains(text, "B") {
		return errors.New("rates are in bits per second, and B means bytes: write 800M for 100 MB/s")
	}
	number := strings.ToLower(text)
	for _, suffix := range []string{"/s", "ps", "bits", "bit"} {
		number = strings.TrimSuffix(number, suffix)
	}
	n, ok := parseQuantity(number, 1000)
	if !ok {
		return errors.New("want bits per second, such as 500k, 100m or 1.5G")
	}
	*r = Rate(n)
	return nil
}

func (r Rate) String() string { return exactly(int64(r), 1000) }

// Type implements pflag.Value.
func (Rate) Type() string { return "rate" }

var quantity = lazy.Regexp(`^(.*?) ?(?:([kmgtp])(?:i?b)?|b)?$`)

// parseQuantity reads a number whose suffix is a power of base. It refuses
// a fraction that would turn into 0, which means no limit.
func parseQuantity(text string, base float64) (n int64, ok bool) {
	parts := quantity().FindStringSubmatch(strings.ToLower(strings.TrimSpace(text)))
	if parts == nil {
		return 0, false
	}
	number, err := strconv.ParseFloat(parts[1], 64)
	number *= math.Pow(base, float64(strings.Index(" kmgtp", parts[2])))
	return int64(number), err == nil && (number == 0 || 1 <= number && number <= maxQuantity)
}

// exactly prints n with the largest suffix that loses nothing.
func exactly(n, base int64) string {
	suffix := ""
	for _, next := range []string{"K", "M", "G", "T"} {
		if n == 0 || n%base != 0 {
			break
		}
		n, suffix = n/base, next
	}
	return strconv.FormatInt(n, 10) + suffix
}

// Duration is a time.Duration for which a bare number is seconds.
type Duration time.Duration

// Set implements pflag.Value.
func (d *Duration) Set(text string) error {
	text = strings.ToLower(strings.TrimSpace(text))
	if seconds, err := strconv.ParseFloat(text, 64); err == nil && !math.IsNaN(seconds) {
		text = strconv.FormatFloat(seconds, 'f', -1, 64) + "s"
	}
	parsed, err := time.ParseDuration(text)
	if err != nil || parsed < 0 {
		return errors.New("want seconds, or a duration such as 500ms, 10s or 8h")
	}
	*d = Duration(parsed)
	return nil
}

func (d Duration) String() string {
	if d == Unset {
		return ""
	}
	if d == 0 {
		return "0"
	}
	return time.Duration(d).String()
}

// Type implements pflag.Value.
func (Duration) Type() string { return "duration" }

// Std returns d as the standard library's type.
func (d Duration) Std() time.Duration { return time.Duration(d) }

// connectTimeout refuses a bare number that was probably meant as iperf3's milliseconds.
type connectTimeout struct{ *Duration }

func (c connectTimeout) Set(text string) error {
	const leastDoubtful = 100
	text = strings.TrimSpace(text)
	if number, err := strconv.ParseFloat(text, 64); err == nil && number >= leastDoubtful {
		return fmt.Errorf("give a unit, as in %[1]sms or %[1]ss: "+
			"a bare number is milliseconds in iperf3, and seconds here", text)
	}
	return c.Duration.Set(text)
}
