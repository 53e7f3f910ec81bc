package say

import (
	"fmt"

	"wireproof/internal/printable"
)

// ServingMetrics is a receiver's notice of where to scrape it.
func ServingMetrics(address string) string {
	return "serving metrics on http://" + address + "/metrics"
}

// Injecting is the first line of inject.
func Injecting(address, target, kind string) string {
	return fmt.Sprintf("listening on %s, forwarding to %s, damage: %s", address, target, kind)
}

// FaultsInjected is its last.
func FaultsInjected(faults int64) string { return fmt.Sprint("faults injected: ", faults) }

// PasteLines tells how to dial a receiver that made up its token. One on Windows
// gives a line for each shell, as none takes another's.
func PasteLines(system, variable, token, address string) string {
	posix := fmt.Sprintf("%s=%s %s", variable, token, printable.Command("wireproof", "send", address))
	if system != "windows" {
		return "On the other machine, run:\n\n  " + posix + "\n\n"
	}
	return fmt.Sprintf("On the other machine, run this in PowerShell:\n\n"+
		"  $env:%[1]s='%[2]s'; wireproof send \"%[3]s\"\n\n"+
		"or in cmd:\n\n  set \"%[1]s=%[2]s\" && wireproof send \"%[3]s\"\n\n"+
		"or on Linux and macOS:\n\n  %[4]s\n\n", variable, token, printable.Line(address), posix)
}
