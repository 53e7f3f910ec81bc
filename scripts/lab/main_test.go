//go:build lab

package lab

import (
	"os"
	"strings"
	"testing"

	"wireproof/internal/event"
)

func TestMain(m *testing.M) { os.Exit(Main(m)) }

// wired makes two hosts with a Wire between them.
func wired(l *Lab, faults Faults) (alpha, beta *Host, wire *Wire) {
	alpha, beta = l.Host("alpha"), l.Host("beta")
	return alpha, beta, l.Wire(alpha, beta, faults)
}

// linked makes two hosts with a veth between them.
func linked(l *Lab) (alpha, beta *Host) {
	alpha, beta = l.Host("alpha"), l.Host("beta")
	l.Link(alpha, beta)
	return alpha, beta
}

// checksumErrors is what a summary says of one host's TCP checksum errors.
func checksumErrors(s *event.Summary, h *Host) int64 {
	for _, facts := range s.Hosts {
		if facts.Node.Name == h.Name && facts.TCPChecksumErrors != nil {
			return *facts.TCPChecksumErrors
		}
	}
	return 0
}

// firstKind is the kind of a diagnosis's first finding, if it has one.
func firstKind(d event.Diagnosis) event.Kind {
	if len(d.Findings) == 0 {
		return ""
	}
	return d.Findings[0].Kind
}

// wantError wants a run that cannot begin, with a phrase in its error. It returns the message.
func wantError(p *Process, phrase string) string {
	p.host.lab.Helper()
	message := First[*event.Error](p.Exits(2)).Message
	p.Want(strings.Contains(message, phrase))
	return message
}
