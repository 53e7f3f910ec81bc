package e2e

import (
	"archive/zip"
	"encoding/hex"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"wireproof/internal/event"
)

// unzip unpacks an archive, and returns the directory and the text of all its files without spaces.
func unzip(t *testing.T, archive string) (dir, text string) {
	t.Helper()
	files, err := zip.NewReader(strings.NewReader(archive), int64(len(archive)))
	if err != nil {
		t.Fatal(err)
	}
	dir = t.TempDir()
	if err := os.CopyFS(dir, files); err != nil {
		t.Fatal(err)
	}
	for _, file := range files.File {
		content, _ := fs.ReadFile(files, file.Name)
		text += strings.ReplaceAll(string(content), " ", "")
	}
	return dir, text
}

func TestAZipHoldsTheEvidenceButNoForeignBytes(t *testing.T) {
	t.Parallel()
	payload := writeFile(t, "payload", []byte(strings.Repeat("the user's own bytes. ", 300)))
	for flags, foreign := range map[string]bool{
		"--inject bitflip --pattern random":          false,
		"--inject inserted --pattern random":         true,
		"--inject bitflip --payload-file " + payload: true,
	} {
		p := smokeWith(t, "-n 1M -l 4K --report ticket.zip "+flags).exits(1)
		m, dumps := await[*event.Mismatch](p), filepath.Join(t.TempDir(), "moved")
		if err := os.Rename(filepath.Join(p.Dir, "wireproof-dumps"), dumps); err != nil {
			t.Fatal(err)
		}
		var quoted string
		for _, span := range m.Excerpt {
			if span.Finding > 0 || m.Pattern == event.PatternFile && len(span.Changed) > len(quoted) {
				quoted = max(quoted, `"changed":"`+hex.EncodeToString(span.Changed)+`"`)
			}
		}
		live, _ := os.ReadFile(filepath.Join(p.Dir, "ticket.zip"))
		for _, c := range []struct {
			archive string
			whole   bool
		}{
			{string(live), !foreign},
			{start(t, "report", "-f", "zip", dumps).exits(1).stdout.String(), !foreign},
			{start(t, "report", "-f", "zip", "--show-foreign", dumps).exits(1).stdout.String(), true},
		} {
			dir, text := unzip(t, c.archive)
			packed, _ := filepath.Glob(filepath.Join(dir, "dumps", "*.dump"))
			if len(packed) > 0 != c.whole || strings.Contains(text, quoted) != c.whole ||
				strings.Contains(text, "Leftout:") == c.whole || !strings.Contains(text, `id="ticket"`) {
				t.Errorf("%s: whole is %v, with %v and %s", flags, c.whole, packed, quoted)
			}
			start(t, "report", dir).exits(1).says("verified", string(m.Findings[0].Kind))
			if c.whole {
				start(t, "diff", packed[0]).exits(1).says(m.Findings[0].Text)
			}
		}
	}
}

func TestAZipPacksOnlyDumps(t *testing.T) {
	t.Parallel()
	other := filepath.ToSlash(writeFile(t, "other.dump", []byte("hunter2")))
	log := `{"event":"mismatch","schema":1,"run":"r","dump":"` + other + `"}`
	_, text := unzip(t, pipe(t, log, "report", "-f", "zip").exits(1).stdout.String())
	if strings.Contains(text, "hunter2") || !strings.Contains(text, "other.dump:itcannotbereadasadump") {
		t.Error(text)
	}
}
