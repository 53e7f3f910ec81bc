package cmd

import (
	"strings"
	"testing"
)

func TestPasteLines(t *testing.T) {
	windows, linux := pasteLines("windows", "T", "ABC", "[::1]:9"), pasteLines("linux", "T", "ABC", "[::1]:9")
	for line, onLinux := range map[string]bool{
		`  $env:T='ABC'; wireproof send "[::1]:9"`:  false,
		`  set "T=ABC" && wireproof send "[::1]:9"`: false,
		`  T=ABC wireproof send '[::1]:9'`:          true,
	} {
		if !strings.Contains(windows, line+"\n") || strings.Contains(linux, line+"\n") != onLinux {
			t.Errorf("%s\nin\n%s\nand\n%s", line, windows, linux)
		}
	}
}
