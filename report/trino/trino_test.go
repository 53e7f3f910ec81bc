package trino

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"
	"testing"
)

func message(receiver, sender, read string) string {
	return fmt.Sprintf(
		"Checksum verification failure on %s when reading from http://%s:8080/v1/task/q.1.0/results/0/3: "+
			"Data corruption, read checksum: %s, calculated checksum: 0xfeed",
		receiver, sender, read)
}

func TestFailuresAreCountedByPair(t *testing.T) {
	one := message("b", "a", "0x1")
	const presto = "PrestoException: Received corrupted serialized page from host "
	opening, _, _ := strings.Cut(one, "Data")
	for name, c := range map[string]struct{ log, want string }{
		"one": {"WARN\t" + one, "corrupt a>b:1"},
		"retried": {
			strings.Replace(one, "3: Data", "3, may be retried: Data", 1) + "\n" + message("b", "a", "0x2"),
			"corrupt a>b:2",
		},
		"logged twice": {one + "\n\tat io.trino.X\nCaused by: " + one, "corrupt a>b:1"},
		"wrapped": {
			strings.NewReplacer(" when", "\r\n   when", " Data", "\r\n\r\n Data").Replace(one) + "\n" + one,
			"corrupt a>b:1",
		},
		"JSON": {
			`{"level":"WARN","message":"` + one + `","stackTrace":"` + message("c", "a", "0x1") + `"}`,
			"corrupt a>b:1 a>c:1",
		},
		"IPv6":            {message("2001:db8::2", "[2001:db8::1]", "0x1"), "corrupt 2001:db8::1>2001:db8::2:1"},
		"from a web page": {strings.ReplaceAll(one, " ", "\u00a0"), "corrupt a>b:1"},
		"https":           {strings.Replace(one, "http:", "https:", 1), "corrupt a>b:1"},
		"cut short":       {opening, "corrupt a>b:1"},
		"receiver off": {
			opening + "\n Expected checksum to be NO_CHECKSUM (0x123456789abcdef) but is 0x1", "incomplete",
		},
		"sender off":        {message("b", "a", "0x123456789abcdef"), "incomplete"},
		"source code":       {`format("Checksum verification failure on %s when reading from %s: %s")`, "incomplete"},
		"encoded addresses": {message("10-12-3-47.ip", "x2001-db8--1.ip", "0x1"), "corrupt 2001:db8::1>10.12.3.47:1"},
		"only like one": {
			message("10-12-3.ip", "10-12-3-47.example", "0x1"), "corrupt 10-12-3-47.example>10-12-3.ip:1",
		},
		"PrestoDB": {
			presto + "a:8080\n\tat X\n" + presto + "\n [2001:db8::1]:8080", "corrupt 2001:db8::1>:1 a>:1",
		},
		"both kinds":      {presto + "c:8080 " + one + " " + presto + "c:8080", "corrupt c>:2 a>b:1"},
		"PrestoDB source": {presto + `%s"`, "incomplete"},
		"no host, flag":   {message("--help", "a", "0x1"), "incomplete"},
	} {
		var l Log
		for line := range bytes.Lines([]byte(c.log)) {
			l.Line(line)
		}
		l.Flush()
		s, retests := l.Result()
		got := string(s.Verdict)
		for i, pair := range s.Pairs {
			got += fmt.Sprintf(" %s>%s:%d", pair.Sender.Name, pair.Receiver.Name, pair.Mismatches)
			target := cmp.Or(pair.Receiver.Name, pair.Sender.Name+" -R")
			if !strings.HasPrefix(retests[i].Command, "wireproof send "+target) || retests[i].Sender != pair.Sender {
				t.Errorf("%s: %+v does not test %+v", name, retests[i], pair)
			}
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
