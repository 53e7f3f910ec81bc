//go:build lab

package lab

import (
	"regexp"
	"strings"
	"testing"
)

// Each --write mode moves the payload with the system call that it is named for. Headers may go another way.
func TestWriteModeUsesItsCall(t *testing.T) {
	calls := map[string]string{
		"write": `write\(`, "writev": `writev\(`, "sendfile": `sendfile\(`, "splice": `splice\(`, "fastest": `splice\(`,
		"zerocopy": `send(to|msg)\(.*MSG_ZEROCOPY`,
	}
	Each(t, []string{"write", "writev", "sendfile", "splice", "fastest", "zerocopy"}, func(l *Lab, mode string) {
		h := l.Host("local")
		h.Receive()
		p := h.Start("strace -ff -yy -s 0 -o trace -e trace=write,writev,sendfile,splice,sendto,sendmsg,recvmsg",
			"wireproof send 127.0.0.1 -i 0 -P 2 -n 8M --write", mode).Exits(0)
		trace, moved := h.Sh("cat", p.Path("trace.*")), 0
		for _, call := range regexp.MustCompile(`(?m)^`+calls[mode]+`.* = \d+$`).FindAllString(trace, -1) {
			if strings.Contains(call, "<TCP") {
				moved += l.Atoi(call[strings.LastIndex(call, " "):])
			}
		}
		p.Want(10*moved >= 9*(8<<20))
		p.Want(mode != "zerocopy" || regexp.MustCompile(`(?m)^recvmsg\(.*MSG_ERRQUEUE.* = 0$`).MatchString(trace))
	})
}

// Where the host is at fault and not the path, the exit code is 2 and the error names the cause.
func TestWriteModeThatTheHostDenies(t *testing.T) {
	l := New(t)
	h := l.Host("local")
	h.Receive()
	// strace denies the call as a seccomp filter does.
	const denied = "strace -f -o trace -e trace=vmsplice,sendfile -e inject=vmsplice:error=EPERM"
	const send = "wireproof send 127.0.0.1 -n 1M"
	h.Start(denied, send, "--write splice").Exits(2).Says("vmsplice: operation not permitted")
	p := h.Start(denied, send, "-Z").Exits(0)
	p.Want(strings.Count(l.Read(p.Path("trace")), "sendfile(") > 16)
	h.Start("prlimit --memlock=0 setpriv --bounding-set -ipc_lock", send, "--write zerocopy").
		Exits(2).Says("CAP_IPC_LOCK")
}
