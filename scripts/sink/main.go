// Sink is wrk's backend in `scripts/measure HTTP`. It verifies nothing: it throws
// each upload away, and answers GET /N with N bytes from memory.
package main

import (
	"io"
	"log"
	"net/http"
	"os"
	"path"
	"strconv"
	"time"
)

func main() {
	body := make([]byte, 1<<20)
	for i := range body {
		body[i] = byte(i)
	}
	serve := func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		size, _ := strconv.ParseUint(path.Base(r.URL.Path), 10, 20)
		w.Header().Set("Content-Length", strconv.FormatUint(size, 10))
		_, _ = w.Write(body[:size])
	}
	server := &http.Server{Addr: os.Args[1], Handler: http.HandlerFunc(serve), ReadHeaderTimeout: time.Minute}
	log.Fatal(server.ListenAndServe())
}
