package http

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	"wireproof/sender"
)

// watch gives up on a request that makes no progress.
type watch struct {
	timeout time.Duration
	timer   *time.Timer
	began   time.Time
	// latest is the time of the last progress, since began.
	latest atomic.Int64
	// paused says that the body once stood still for long enough that a proxy may have timed out.
	paused atomic.Bool
	// whole says that all of the request's body was taken.
	whole atomic.Bool
}

func newWatch(timeout time.Duration, stalled func()) *watch {
	return &watch{timeout: timeout, timer: time.AfterFunc(timeout, stalled), began: time.Now()}
}

// progress returns how long it is since the last.
func (w *watch) progress() time.Duration {
	w.timer.Reset(w.timeout)
	now := time.Since(w.began)
	return now - time.Duration(w.latest.Swap(int64(now)))
}

// uploaded is an upload's progress.
func (w *watch) uploaded(ended bool) {
	if w.progress() >= sender.ShortestTimeout {
		w.paused.Store(true)
	}
	w.whole.Store(ended)
}

// download returns a response's body as it was before any compression. It ends
// in io.EOF only where HTTP says that it is whole.
func (w *watch) download(response *http.Response) (*decoded, error) {
	endsByClosing := response.ProtoMajor == 1 && response.ContentLength < 0 && response.TransferEncoding == nil
	body, err := decompress(response.Header, readerFunc(func(buffer []byte) (int, error) {
		n, err := response.Body.Read(buffer)
		waited := w.progress()
		if errors.Is(err, io.EOF) && (endsByClosing || waited >= sender.ShortestTimeout) {
			w.paused.Store(true)
		}
		return n, err
	}))
	if err != nil {
		return nil, lost(response.Request.Method, fmt.Sprint("failed: ", err))
	}
	return body, nil
}
