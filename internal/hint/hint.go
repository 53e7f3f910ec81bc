// Package hint lets an error carry advice on what to do about it. The advice is
// no part of the error's text, so the error can be wrapped or quoted as a cause.
package hint

import (
	"slices"
	"strings"
)

type hinted struct {
	error
	advice string
}

func (h hinted) Unwrap() error { return h.error }

// With adds advice to err. Empty advice adds nothing.
func With(err error, advice string) error {
	if err == nil || advice == "" {
		return err
	}
	return hinted{err, advice}
}

// Of returns the advice that err and the errors in it carry, a line each.
func Of(err error) string {
	var lines []string
	switch err := err.(type) { //nolint:errorlint // this is the walk over wrapped errors
	case hinted:
		lines = append(lines, Of(err.error), err.advice)
	case interface{ Unwrap() error }:
		lines = append(lines, Of(err.Unwrap()))
	case interface{ Unwrap() []error }:
		for _, inner := range err.Unwrap() {
			lines = append(lines, Of(inner))
		}
	}
	return strings.Join(slices.DeleteFunc(lines, func(line string) bool { return line == "" }), "\n")
}

// Text is err, with its advice on the lines below.
func Text(err error) string { return strings.TrimSuffix(err.Error()+"\n"+Of(err), "\n") }
