package e2e

import (
	"bytes"
	"encoding/hex"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAGatewayThatQuotesAHeaderLeaksNothing(t *testing.T) {
	t.Parallel()
	const key = "k7Qz/9fLx2Vb8mWc"
	for name, c := range map[string]struct {
		flags, quote string
		at           int
		strips       bool
	}{
		"in a response":           {"-R", `{"error": "bad token ` + key + `"}`, 500, false},
		"over a frame's header":   {"-R", key + key + key + key, 0, false},
		"in a request":            {"", "bad token " + key + ".", 500, false},
		"in a request without it": {"", "authorization: Bearer " + key + "\r\n", 500, true},
	} {
		t.Run(name, func(t *testing.T) {
			receiver, address := listen(t, "receive", "--once")
			serve := changing(t, address, func(m *httpMessage, _ httpMessage) { copy(m.body[c.at:], c.quote) })
			url, _ := newHTTPProxy(t, "HTTP/1.1", func(request httpMessage) httpMessage {
				if c.strips {
					request.header.Del("Authorization")
				}
				return serve(request)
			})
			args := strings.Fields("send --json " + fewBodies + "--max-body 1M " + c.flags)
			sender := start(t, append(args, url, "--header", "authorization: Bearer "+key)...).exits(1)
			for _, p := range []*process{sender, receiver.exits(1)} {
				p.says("Asterisks stand in its place")
				dumps, halves := filepath.Join(p.Dir, "wireproof-dumps"), t.TempDir()
				start(t, "diff", dumps, "--extract", halves).exits(1)
				changed, _ := os.ReadFile(filepath.Join(halves, "changed.bin"))
				all := p.stdout.String() + p.stderr.String() + string(changed)
				if !bytes.Contains(changed, []byte("********")) || strings.Contains(all, key[4:12]) ||
					strings.Contains(all, hex.EncodeToString([]byte(key[4:12]))) {
					t.Error(p)
				}
			}
		})
	}
}
