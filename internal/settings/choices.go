package settings

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Shape is how traffic is laid out in time.
type Shape string

// The shapes.
const (
	Saturate   Shape = "saturate"
	Burst      Shape = "burst"
	Trickle    Shape = "trickle"
	Sizes      Shape = "sizes"
	SlowReader Shape = "slow-reader"
	Churn      Shape = "churn"
	// HalfClose is a reply that follows the dialler's half-close.
	HalfClose     Shape = "half-close"
	StoppedReader Shape = "stopped-reader"
	AllShapes     Shape = "all"
)

// ReaderStop is how long a stopped reader reads nothing.
const ReaderStop = 3 * time.Second

// Churns says that the shape keeps opening new connections.
func (s Shape) Churns() bool {
	return s == Churn || s == HalfClose || s == StoppedReader || s == AllShapes
}

// SteadyShapes lists the shapes that one connection can carry for as long as a run lasts.
func SteadyShapes() []Shape { return []Shape{Saturate, Burst, Trickle, Sizes, SlowReader} }

// Shapes lists the shapes that AllShapes rotates through on every transport.
func Shapes() []Shape { return append(SteadyShapes(), Churn) }

// Shapes lists the shapes that AllShapes rotates through on the test's transport. A relay of streams gets two more.
func (t Test) Shapes() []Shape {
	if t.Via == ViaStream || t.Via == ViaCommand {
		return slices.Insert(Shapes(), 1, StoppedReader, HalfClose)
	}
	return Shapes()
}

// WriteMode is the system call that sends payload.
type WriteMode string

// The write modes.
const (
	Write    WriteMode = "write"
	Writev   WriteMode = "writev"
	Sendfile WriteMode = "sendfile"
	Splice   WriteMode = "splice"
	Zerocopy WriteMode = "zerocopy"
	// Fastest is whichever mode without a copy the sending host does best, with larger frames.
	Fastest WriteMode = "fastest"
)

// WriteModes lists every write mode.
func WriteModes() []WriteMode { return []WriteMode{Write, Writev, Sendfile, Splice, Zerocopy, Fastest} }

// LendsPages says whether the kernel keeps the sender's pages instead of
// copying them.
func (m WriteMode) LendsPages() bool { return m != Write && m != Writev }

// Policy is what a run does after a mismatch.
type Policy string

// The policies.
const (
	Abort    Policy = "abort"
	Continue Policy = "continue"
	Retry    Policy = "retry"
)

// choice is a flag that takes one of a few names, in any letter case.
type choice[T ~string] struct {
	value *T
	names []T
}

func (c choice[T]) Set(text string) error {
	name := T(strings.ToLower(strings.TrimSpace(text)))
	if !slices.Contains(c.names, name) {
		return fmt.Errorf("want one of %s", c.list())
	}
	*c.value = name
	return nil
}

func (c choice[T]) list() string {
	names := make([]string, len(c.names))
	for i, name := range c.names {
		names[i] = string(name)
	}
	return strings.Join(names, ", ")
}

func (c choice[T]) String() string { return string(*c.value) }

func (choice[T]) Type() string { return "name" }

// fastestSwitch is -Z, which stands for --write fastest and is printed as that.
type fastestSwitch struct{ mode *WriteMode }

func (s fastestSwitch) Set(text string) error {
	on, err := strconv.ParseBool(text)
	if on {
		*s.mode = Fastest
	} else if *s.mode == Fastest {
		*s.mode = Write
	}
	return err
}

func (fastestSwitch) String() string { return "false" }

func (fastestSwitch) Type() string { return "bool" }

func (fastestSwitch) IsBoolFlag() bool { return true }
