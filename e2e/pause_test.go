package e2e

import (
	"strings"
	"time"

	"wireproof/sender"
)

// repeatIfPaused runs a test of a lost tail again, a few times, while it ends as a proxy's time-out. That is the
// right verdict when the machine has held a process back for sender.ShortestTimeout, but it tests no truncation.
func repeatIfPaused(run func() *process) (p *process) {
	for range 8 {
		began := time.Now()
		p = run()
		<-p.exited
		text := strings.Join(strings.Fields(p.stdout.String()), " ")
		timedOut := p.ProcessState.ExitCode() == 3 &&
			(strings.Contains(text, "the likely cause is a proxy's time-out") ||
				strings.Contains(text, "a lost peer or a proxy's time-out can explain"))
		if !timedOut || time.Since(began) < sender.ShortestTimeout {
			break
		}
	}
	return p
}
