package metrics

import (
	"net"
	"net/http"
	"time"
)

// Serve answers scrapes in the background, until stop is called.
func (m *Metrics) Serve(listener net.Listener) (stop func()) {
	server := &http.Server{Handler: m.Handler(), ReadTimeout: 10 * time.Second, WriteTimeout: 30 * time.Second}
	go func() { _ = server.Serve(listener) }()
	return func() { _ = server.Close() }
}
