package fleet

import (
	"bytes"
	"cmp"
	"debug/buildinfo"
	"debug/elf"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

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
	path     string
	platform platform
	// compressed has its bytes for each program that a host may unpack them with.
	compressed map[string]func() (packed, error)
}

// packed is a compressed program, and the room that it takes on a host.
type packed struct {
	data []byte
	room int
}

// zstd unpacks several times as fast, and gzip is everywhere.
const fastUnpacker, usualUnpacker = "zstd", "gzip"

func newProgram(path string, runsOn platform) *program {
	return &program{path, runsOn, map[string]func() (packed, error){
		fastUnpacker:  sync.OnceValues(func() (packed, error) { return compress(path, zstdFrame) }),
		usualUnpacker: sync.OnceValues(func() (packed, error) { return compress(path, gzipMember) }),
	}}
}

// compress packs a file in pieces, so that all cores share the work. Both formats let pieces follow each other.
func compress(path string, pack func(io.Writer) io.WriteCloser) (packed, error) {
	whole, err := os.ReadFile(path)
	if err != nil {
		return packed{}, err
	}
	whole = withoutSymbols(whole)
	pieces := slices.Collect(slices.Chunk(whole, 1+len(whole)/min(8, runtime.NumCPU())))
	var working sync.WaitGroup
	for i, piece := range pieces {
		working.Go(func() {
			// Nothing fails in memory.
			var buffer bytes.Buffer
			writer := pack(&buffer)
			_, _ = writer.Write(piece)
			_ = writer.Close()
			pieces[i] = buffer.Bytes()
		})
	}
	working.Wait()
	return packed{slices.Concat(pieces...), len(whole)}, nil
}

// withoutSymbols cuts an ELF file after the last byte that is loaded. What 'go build' puts there does not compress.
func withoutSymbols(whole []byte) []byte {
	file, err := elf.NewFile(bytes.NewReader(whole))
	if err != nil || len(file.Progs) == 0 {
		return whole
	}
	var end uint64
	for _, segment := range file.Progs {
		end = max(end, segment.Off+segment.Filesz)
	}
	return whole[:min(end, uint64(len(whole)))]
}

func gzipMember(to io.Writer) io.WriteCloser { return gzip.NewWriter(to) }

func zstdFrame(to io.Writer) io.WriteCloser {
	// Only an option that is out of range gives an error.
	writer, _ := zstd.NewWriter(to, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20))
	return writer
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
