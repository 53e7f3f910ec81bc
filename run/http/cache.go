package http

import (
	"fmt"
	"strconv"
	"time"

	"wireproof/internal/link/session"
)

// cacheLife is how long a cache may keep a body.
const cacheLife = time.Minute

// name ends a request's URL, and decides its frames' key. It is the request's number, so that a cache has no
// cause to answer. A cacheable body's says which frames it holds, and nobody without the token can guess it.
func (r *request) name(token session.Token) string {
	f := r.Frames
	if f == nil || !f.Cacheable {
		return strconv.FormatUint(r.Number, 10)
	}
	place := fmt.Sprintf("%d-%d-%d-%d", f.ID.Connection, f.First.Frame, f.First.Offset, f.Bytes)
	// Some caches keep only files whose extension they know.
	return fmt.Sprintf("%s-%x.bin", place, token.Sign([]byte("name"+r.Run), []byte(place))[:16])
}
