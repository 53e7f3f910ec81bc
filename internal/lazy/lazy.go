// Package lazy puts work off until its result is needed, which keeps the program's start fast.
package lazy

import (
	"regexp"
	"sync"
)

// Regexp compiles an expression when it is first used.
func Regexp(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
