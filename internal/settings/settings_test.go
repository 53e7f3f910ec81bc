package settings

import (
	"strings"
	"testing"
	"time"

	"wireproof/internal/hint"

	"github.com/google/go-cmp/cmp"
)

func parse(line string) (Test, error) {
	test := Default()
	if err := test.flagSet().Parse(strings.Fields(line)); err != nil {
		return test, err
	}
	return test, test.Validate()
}

func TestQuantitiesAsPeopleTypeThem(t *testing.T) {
	for text, want := range map[string]Size{
		"512": 512, "64K": 64 << 10, "64kb": 64 << 10, "1MiB": 1 << 20,
		"1.5G": 3 << 29, "100m": 100 << 20, "2 GB": 2 << 30,
	} {
		if got := new(Size); got.Set(text) != nil || *got != want {
			t.Errorf("size %q is %d, want %d", text, *got, want)
		}
	}
	for text, want := range map[string]Rate{
		"0": 0, "100m": 100e6, "1.5G": 1.5e9, "10Gbit/s": 10e9, "500kbps": 500e3, "1Mb/s": 1e6,
	} {
		if got := new(Rate); got.Set(text) != nil || *got != want {
			t.Errorf("rate %q is %d, want %d", text, *got, want)
		}
	}
	for text, want := range map[string]time.Duration{
		"10": 10 * time.Second, "0.5": 500 * time.Millisecond, "8H": 8 * time.Hour, "0": 0,
	} {
		if got := new(Duration); got.Set(text) != nil || got.Std() != want {
			t.Errorf("duration %q is %v, want %v", text, got, want)
		}
	}
}

func TestBadFlagsNameTheCause(t *testing.T) {
	for line, want := range map[string]string{
		"-P 0":                            "-P 0 is out of range",
		"-P 1000000":                      "-P 1000000 is out of range",
		"-l 1G":                           "-l 1G is out of range",
		"-n 0.1":                          "want a size",
		"-n 99999999999P":                 "want a size",
		"-n -5":                           "want a size",
		"-b 100MB":                        "B means bytes",
		"-t soon":                         "want seconds",
		"-t -1":                           "want seconds",
		"-t NaN":                          "want seconds",
		"-R --bidir":                      "exclude each other",
		"-4 -6":                           "exclude each other",
		"--cport 65530":                   "too few ports",
		"--pattern stripes":               "want one of mixed, sparse",
		"-P 1000 -l 16M":                  "lower -P or -l",
		"--payload-file f --pattern ones": "exclude each other",
	} {
		if _, err := parse(line); err == nil || !strings.Contains(hint.Text(err), want) {
			t.Errorf("%s: got %v, want %q", line, err, want)
		}
	}
}

func TestAPeersUnknownChoiceIsRefused(t *testing.T) {
	test := Default()
	if err := test.Validate(); err != nil {
		t.Fatal(err)
	}
	test.Shape = "Churn"
	if test.Validate() == nil {
		t.Error("an unknown shape passes")
	}
}

func TestArgsGiveTheSameTestBack(t *testing.T) {
	for _, line := range []string{
		"",
		"-t 0 -i 0",
		"-P 4 -t 1.5 -n 1500 -l 1K -b 1.5G -R --mirror --checksum XXH3 --pattern text --seed 18446744073709551615",
		"--bidir --shape all --write splice --write-size 100 --on-mismatch retry --retries 0 -B ::1 --cport " +
			"5000 -w 1M -M 536 -C reno -6",
	} {
		want, err := parse(line)
		got, again := parse(strings.Join(want.Args(), " "))
		if diff := cmp.Diff(want, got); err != nil || again != nil || diff != "" {
			t.Errorf("%q: %v, %v\n%s", line, err, again, diff)
		}
	}
}

func TestLimitsAndDefaultFrameLength(t *testing.T) {
	for line, want := range map[string]time.Duration{
		"": time.Minute, "-n 1M": 0, "-t 0": 0, "-t 3 -n 1M": 3 * time.Second,
	} {
		if test, _ := parse(line); test.Lasting(time.Minute).Limit() != want {
			t.Errorf("%q does not last %v", line, want)
		}
	}
	for line, want := range map[string]int{
		"-P 10000": 63 << 10, "-b 1M": 4 << 10, "-b 100k": 1 << 10, "-b 1M -l 1M": 1 << 20,
	} {
		if test, _ := parse(line); test.FrameLength() != want {
			t.Errorf("%q has frames of %d, want %d", line, test.FrameLength(), want)
		}
	}
}
