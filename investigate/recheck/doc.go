// Package recheck tests again what a log found damaged, for as long as it takes to show that the fault is gone.
package recheck
