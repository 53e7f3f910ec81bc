// Package seeded makes the property tests that import it draw the same cases on every run.
// `go test -rapid.seed=0` draws new ones.
package seeded

import (
	"flag"

	_ "pgregory.net/rapid" // declares the flag
)

func init() { _ = flag.Set("rapid.seed", "1") }
