package e2e

import (
	"encoding/hex"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"wireproof/internal/event"
)

// sparseFile holds zeros, but for some bytes at each of the given offsets.
func sparseFile(t *testing.T, size int64, at map[int64][]byte) string {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("files are not sparse by default")
	}
	file, err := os.Create(filepath.Join(t.TempDir(), "sparse"))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	for offset, data := range at {
		if _, err := file.WriteAt(data, offset); err != nil {
			t.Fatal(err)
		}
	}
	if err := file.Truncate(size); err != nil {
		t.Fatal(err)
	}
	return file.Name()
}

func TestDiffComparesLargeFiles(t *testing.T) {
	t.Parallel()
	const size, late = 1<<30 + 1<<20, 1 << 30
	data, moved := diffHalves(820)
	a := sparseFile(t, size, map[int64][]byte{0: data, late: data})
	b := sparseFile(t, size-7, map[int64][]byte{0: data[:1000], 1000: data[1007:], late - 7: moved})
	p := start(t, "diff", a, b, "--json").exits(1)
	found := await[*event.Diff](p).Findings
	if len(found) != 2 || found[0].Text != "7 bytes were dropped at 0x3e8" ||
		found[1].Text != "one zero byte moved 820 bytes later, from 0x40000068" {
		t.Errorf("%+v", found)
	}
	if peak := peakMemory(p.ProcessState); peak > 256<<20 {
		t.Errorf("it took %d bytes of memory", peak)
	}
	if p.stderr.String() != "" {
		t.Errorf("there is no terminal, yet it wrote %q", p.stderr.String())
	}
}

func TestDiffsFlagsWorkOnLargeFiles(t *testing.T) {
	t.Parallel()
	const size = 65 << 20
	a, b := sparseFile(t, size, nil), sparseFile(t, size, map[int64][]byte{size - 8: {7}})
	out := t.TempDir()
	start(t, "diff", a, b, "--as", "int64", "--extract", out, "--html", filepath.Join(out, "page.html")).exits(1).
		says("0 became 7")
	start(t, "diff", b, filepath.Join(out, "changed.bin")).exits(0).says("no difference in 68,157,440 bytes")
	start(t, "diff", a, b, "--html", b).exits(2).says("would overwrite")
	pasted := diffFile(t, out, "pasted", []byte(hex.Dump(make([]byte, 40))))
	start(t, "diff", a, pasted).exits(1).says("read as hexdump-C")
}

// folderOf writes files, and the folders that their names need. A name that ends in a slash is an empty folder.
func folderOf(t *testing.T, files map[string]string) string {
	t.Helper()
	root := t.TempDir()
	for name, content := range files {
		dir, base := filepath.Split(name)
		if err := os.MkdirAll(filepath.Join(root, dir), 0o700); err != nil {
			t.Fatal(err)
		}
		if base != "" {
			diffFile(t, root, name, []byte(content))
		}
	}
	return root
}

func TestDiffPairsTwoFolders(t *testing.T) {
	t.Parallel()
	data, moved := diffHalves(820)
	dump, _ := diffDump(t, "r", 600)
	files := map[string]string{
		"deep/er/data": string(data), ".hidden": "one", "page.html": "<p>", "empty": "", "dump.txt": dump,
		"sum.hex": "00 11 22 aa\n", "gone/file": "x", "hollow/": "", "was-file": "x",
	}
	a, same := folderOf(t, files), folderOf(t, files)
	start(t, "diff", a, same).exits(0).says("8 files equal")

	b := folderOf(t, map[string]string{
		"deep/er/data": string(moved), ".hidden": "onf", "page.html": "<p>", "empty": "", "dump.txt": dump,
		"sum.hex": "00 11 22 AA\n", "new": "", "was-file/": "",
	})
	page := filepath.Join(t.TempDir(), "page.html")
	start(t, "diff", a, b, "--width", "999", "--html", page).exits(1).says("moved 820 bytes later",
		filepath.Join(a, "gone", "file")+": missing from the changed folder", "hollow: missing",
		filepath.Join(b, "new")+": only in the changed folder", "was-file: a file became a folder",
		"3 files equal, 4 different, 2 only in "+a+", 1 only in "+b)
	if html, err := os.ReadFile(page); err != nil || !strings.Contains(string(html), "3 files equal") {
		t.Errorf("the page lacks the counts: %v", err)
	}

	// What --json prints carries the verdict on down a pipe.
	for other, code := range map[string]int{same: 0, t.TempDir(): 1} {
		pipe(t, start(t, "diff", a, other, "--json").exits(code).stdout.String(), "diff").exits(code)
	}
	start(t, "diff", t.TempDir(), t.TempDir()).exits(2).says("hold no files")
}

func TestDiffComparesLinksInFolders(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("links need a privilege")
	}
	t.Parallel()
	withLinks := func(dangling string) string {
		dir := folderOf(t, map[string]string{"file": "text"})
		for name, target := range map[string]string{"alias": "file", "loop": ".", "dangling": dangling} {
			if err := os.Symlink(target, filepath.Join(dir, name)); err != nil {
				t.Fatal(err)
			}
		}
		return dir
	}
	a := withLinks("here")
	start(t, "diff", a, withLinks("here")).exits(0).says("2 files equal, 2 not followed")
	start(t, "diff", a, withLinks("there"), "--width", "999").exits(1).
		says("link to here became a dangling link to there")
}

func TestDiffReadsTwoFoldersOfDumps(t *testing.T) {
	t.Parallel()
	first, _ := diffDump(t, "r", 600)
	second, _ := diffDump(t, "r", 830)
	a := folderOf(t, map[string]string{"1.txt": first, "notes.txt": "ticket 12\n", "report.html": "<p>"})
	b := folderOf(t, map[string]string{"1.txt": first, "2.txt": second, "report.html": "<p>"})
	start(t, "diff", a, b).exits(1).says("3 of 3: one zero byte moved 600 to 830 bytes later", "skipped")
	start(t, "diff", a, b, "--from", "binary").exits(1).says("2 files equal")

	// A clean run's log does not hide a damaged file beside it.
	log := diffVerdict("r", event.Intact)
	start(t, "diff", folderOf(t, map[string]string{"log": log, "data": "some text"}),
		folderOf(t, map[string]string{"log": log, "data": "some test"})).exits(1).says("1 file equal, 1 different")
}
