//go:build lab

package lab

import (
	"archive/zip"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"wireproof/internal/event"
)

// unzipped unpacks a process's ticket.zip into its directory "ticket".
func unzipped(p *Process) {
	files, err := zip.OpenReader(p.Path("ticket.zip"))
	p.Want(err == nil)
	p.Want(os.CopyFS(p.Path("ticket"), files) == nil, files.Close() == nil)
}

func TestTicketOfABadRouterLeadsWithIt(t *testing.T) {
	l := New(t)
	e := unprivilegedECMP(l, 4)
	bad := e.Branch(2)
	bad.Damage(e.Beta, 100)
	p, _ := locateDamage(e, e.Beta.IP, "-t 3m --report ticket.zip", modestRate)
	unzipped(p)
	page := l.Read(p.Path("ticket/ticket.html"))
	p.Want(regexp.MustCompile(`<h1>corrupt: data is damaged [^<]*`+regexp.QuoteMeta(bad.IP)).MatchString(page),
		regexp.MustCompile(`Please inspect [^&]*`+regexp.QuoteMeta(bad.IP)).MatchString(page),
		strings.Contains(page, "TCP "+e.Alpha.IP+":"))
	e.Alpha.Start("wireproof report", p.Path("wireproof-dumps")).Exits(1).Says(bad.IP)
}

func TestTicketHasCapturesThatStillShowTheDamage(t *testing.T) {
	for name, flags := range map[string]string{"segment": "", "datagram": "-u"} {
		t.Run(name, func(t *testing.T) {
			p := captureAcrossWire(New(t), Faults{Damage: Bit}, "--max-dumps 1 --report ticket.zip "+flags)
			m := p.Exits(1).Dumped()
			unzipped(p)
			sender := "ticket/dumps/" + filepath.Base(m.Captures.Sender)
			receiver := "ticket/dumps/" + filepath.Base(m.Captures.Receiver)
			wantMarked(p, sender, m.Packets.Sender)
			wantMarked(p, receiver, m.Packets.Receiver)
			diff := p.host.Wireproof("diff", p.Path(sender), p.Path(receiver)).Exits(1)
			Equal(diff, firstKind(First[*event.Diff](diff).Diagnosis), event.Bitflip)
		})
	}
}
