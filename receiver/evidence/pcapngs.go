package evidence

import (
	"cmp"
	"strings"

	"wireproof/internal/event"
)

// CaptureExtension ends the name of every capture file.
const CaptureExtension = ".pcapng"

// Pcapngs are the packets around a fault, as each end captured them.
type Pcapngs struct {
	Sender, Receiver []byte `json:",omitempty"`
}

// Size is that of both files.
func (p Pcapngs) Size() int64 { return int64(len(p.Sender) + len(p.Receiver)) }

// beside names the files that lie beside a dump, or returns nil if there are none.
func (p Pcapngs) beside(dump string) *event.Captures {
	if p.Size() == 0 || dump == "" {
		return nil
	}
	paths := CapturesOf(dump)
	for i, content := range [][]byte{p.Sender, p.Receiver} {
		if len(content) == 0 {
			paths[i] = ""
		}
	}
	return &event.Captures{Sender: paths[0], Receiver: paths[1]}
}

// CapturesOf returns the paths that the sender's and the receiver's capture have, if a dump has them.
func CapturesOf(dump string) [2]string {
	stem := strings.TrimSuffix(dump, DumpExtension)
	return [2]string{stem + "-sender" + CaptureExtension, stem + "-receiver" + CaptureExtension}
}

// isEvidence says whether a file counts against the cap on dumps.
func isEvidence(name string) bool {
	_, attached := DumpOf(name)
	return attached || IsJournal(name) || strings.HasSuffix(name, DumpExtension)
}

// DumpOf returns the path of the dump that a capture was written with, if it is named like one that was.
func DumpOf(capture string) (string, bool) {
	for _, end := range []string{"-sender", "-receiver"} {
		if stem, ok := strings.CutSuffix(capture, end+CaptureExtension); ok {
			return stem + DumpExtension, true
		}
	}
	return "", false
}

func (s *Directory) keepCaptures(f *Fault, paths *event.Captures) {
	var err error
	if paths != nil && paths.Sender != "" {
		err = writeAtomically(paths.Sender, f.Pcapngs.Sender)
	}
	if paths != nil && paths.Receiver != "" {
		err = cmp.Or(err, writeAtomically(paths.Receiver, f.Pcapngs.Receiver))
	}
	if err != nil {
		s.Warn("cannot write a capture: " + err.Error())
		return
	}
	f.Mismatch.Captures = paths
}
