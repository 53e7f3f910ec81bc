package launch

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"debug/buildinfo"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"

	"wireproof/internal/hint"
)

// platform is as Go names it: "linux/arm64".
type platform string

// platformOf takes what uname prints.
func platformOf(system, machine string) platform {
	names := map[string]string{
		"x86_64": "amd64", "aarch64": "arm64", "i386": "386", "i686": "386", "armv6l": "arm", "armv7l": "arm",
		"loongarch64": "loong64",
	}
	return platform(strings.ToLower(system) + "/" + cmp.Or(names[machine], machine))
}

// program is a wireproof that can be copied.
type program struct {
	path       string
	platform   platform
	compressed func() ([]byte, error)
}

func newProgram(path string, runsOn platform) *program {
	return &program{path, runsOn, sync.OnceValues(func() ([]byte, error) { return compress(path) })}
}

// compress writes several gzip members, so that all cores share the work.
func compress(path string) ([]byte, error) {
	whole, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	pieces := slices.Collect(slices.Chunk(whole, 2<<20))
	var working sync.WaitGroup
	for i, piece := range pieces {
		working.Go(func() {
			// Nothing fails in memory.
			var member bytes.Buffer
			writer, _ := gzip.NewWriterLevel(&member, gzip.BestSpeed)
			_, _ = writer.Write(piece)
			_ = writer.Close()
			pieces[i] = member.Bytes()
		})
	}
	working.Wait()
	return slices.Concat(pieces...), nil
}

// programs are the files of --ssh-binary, and this program.
type programs struct {
	given []*program
	self  *program
}

func findPrograms(paths []string) (*programs, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, fmt.Errorf("cannot find this program, to copy it: %w", err)
	}
	found := &programs{self: newProgram(self, platform(runtime.GOOS+"/"+runtime.GOARCH))}
	for _, path := range paths {
		if _, err := os.Stat(path); err != nil {
			return nil, fmt.Errorf("--ssh-binary: %w", err)
		}
		info, err := buildinfo.ReadFile(path)
		if err != nil {
			return nil, hint.With(fmt.Errorf("--ssh-binary: %s is not a wireproof program", path),
				"if it is a release's archive, unpack it first")
		}
		built := map[string]string{}
		for _, setting := range info.Settings {
			built[setting.Key] = setting.Value
		}
		found.given = append(found.given, newProgram(path, platform(built["GOOS"]+"/"+built["GOARCH"])))
	}
	return found, nil
}

// choose returns nil for the host's own wireproof.
func (p *programs) choose(wanted platform, installed bool) (*program, error) {
	have := []string{string(p.self.platform)}
	for _, given := range p.given {
		if given.platform == wanted {
			return given, nil
		}
		have = append(have, string(given.platform))
	}
	switch {
	case installed:
		return nil, nil
	case p.self.platform == wanted:
		return p.self, nil
	}
	system, architecture, _ := strings.Cut(string(wanted), "/")
	// A mesh quotes only the cause, so that has the advice in it.
	return nil, fmt.Errorf("it is %s, and the wireproof here is for %s; install this release there, "+
		"or give its %s_%s program to --ssh-binary", wanted, strings.Join(have, " and "), system, architecture)
}
