package sender

import (
	"fmt"
	"io"
	"net"
	"sync"

	"wireproof/internal/settings"
)

// writer sends bytes with one mode's system call.
type writer interface {
	io.Writer
	// settle waits, after the half-close, until the kernel is done with the
	// pages. It says whether the kernel copied some that it was asked not to.
	settle() (copied bool, err error)
	release()
}

// Supports says why this system cannot send in the given mode, if it cannot.
func Supports(mode settings.WriteMode) error {
	if !mode.LendsPages() {
		return nil
	}
	if err := canLend(resolve(mode)); err != nil {
		return fmt.Errorf("--write %s is not available on this system: %w", mode, err)
	}
	return nil
}

// resolve chooses a system call for settings.Fastest.
func resolve(mode settings.WriteMode) settings.WriteMode {
	if mode == settings.Fastest {
		return fastest()
	}
	return mode
}

// fastest prefers splice, as it can lend huge pages. Containers often deny it.
var fastest = sync.OnceValue(func() settings.WriteMode {
	if canLend(settings.Splice) == nil {
		return settings.Splice
	}
	return settings.Sendfile
})

func newWriter(mode settings.WriteMode, conn io.Writer, pool *Pool) (writer, error) {
	switch mode {
	case settings.Write:
		return plainWriter{conn}, nil
	case settings.Writev:
		return &vectorWriter{plainWriter: plainWriter{conn}}, nil
	default:
		return newLender(resolve(mode), conn, pool)
	}
}

type plainWriter struct {
	conn io.Writer
}

func (w plainWriter) Write(data []byte) (int, error) { return w.conn.Write(data) }

func (plainWriter) settle() (bool, error) { return false, nil }

func (plainWriter) release() {}

// vectorCuts mixes tiny and large pieces, which is what breaks gathering code.
var vectorCuts = [...]int{64, 1, 4095, 7, 16 << 10, 1449, 64 << 10}

type vectorWriter struct {
	plainWriter
	pieces  [len(vectorCuts) + 1][]byte
	pending net.Buffers
}

func (w *vectorWriter) Write(data []byte) (int, error) {
	w.pending = w.pieces[:0]
	for _, cut := range vectorCuts {
		if cut < len(data) {
			w.pending, data = append(w.pending, data[:cut]), data[cut:]
		}
	}
	w.pending = append(w.pending, data)
	n, err := w.pending.WriteTo(w.conn)
	return int(n), err
}
