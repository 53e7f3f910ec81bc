package launch

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"wireproof/internal/hint"
)

// This file talks to the sh that ssh starts, until a wireproof runs in its place.
// The scripts go over standard input, so the user's own shell sees only "sh".

// Each mark begins a line that the node answers with. Other lines are a login's banner.
const (
	markHost = "wireproof-host"
	markCopy = "wireproof-copy"
	markNode = "wireproof-node"

	temporaryPrefix = "wireproof-node."
)

const (
	// askHost is answered with the system, the machine, an unpacker, and the protocol of any wireproof there.
	askHost = `printf '\n%s\n' "` + markHost + ` $(uname -sm) ` +
		`$(command -v ` + fastUnpacker + ` >/dev/null && echo ` + fastUnpacker + ` || echo ` + usualUnpacker + `) ` +
		`$(wireproof node --protocol 2>/dev/null </dev/null)"` + "\n"

	runInstalled = "exec wireproof node\n"

	// runCopy takes the size of the compressed program, and what unpacks it. The braces make sh read the
	// whole script first. It tries each directory with a script, as /tmp is often mounted noexec.
	runCopy = `{
umask 077
d=
trap 'rm -rf "$d"' EXIT
trap 'exit 1' HUP INT TERM PIPE
for base in "${TMPDIR:-/tmp}" /var/tmp /dev/shm "$HOME"; do
	d=$(mktemp -d "$base/` + temporaryPrefix + `XXXXXXXX" 2>/dev/null) || continue
	echo '#!/bin/sh' >"$d/try" && chmod 700 "$d/try" && "$d/try" 2>/dev/null && rm "$d/try" && break
	rm -rf "$d"
	d=
done
[ -n "$d" ] || { echo "no temporary directory lets a program be written and run" >&2; exit 1; }
limit=
timeout 1 true 2>/dev/null && limit='timeout 1800'
echo ` + markCopy + `
$limit head -c %d | %s -d >"$d/wireproof" && chmod 700 "$d/wireproof" && "$d/wireproof" node
exit
}
`
)

// maxBanner bounds what a login may print before each answer.
const maxBanner = 1 << 20

// ask returns the words that follow a mark.
func (h *host) ask(script, mark string) ([]string, error) {
	// A write that fails shows in the read.
	_, _ = io.WriteString(h.process, script)
	for read := 0; read < maxBanner; {
		line, err := h.channel.lines.ReadSlice('\n')
		read += len(line)
		switch words := strings.Fields(string(line)); {
		case errors.Is(err, io.EOF):
			return nil, errors.New("its shell ended without an answer")
		case err != nil:
			return nil, err
		case len(words) == 0 || words[0] != mark:
		case strings.HasSuffix(string(line), "\r\n"):
			return nil, hint.With(errors.New("it turns LF into CRLF, as a terminal does"),
				"take -t out of --ssh-command")
		default:
			return words[1:], nil
		}
	}
	return nil, errors.New("its login prints without end")
}

// install starts a wireproof on a host that answered askHost, and says whether it is a copy.
func (h *host) install(answer []string, programs *programs) (copied bool, err error) {
	answer = append(answer, "", "", "", "")
	program, err := programs.choose(platformOf(answer[0], answer[1]), answer[3] == Protocol)
	if err != nil {
		return false, err
	}
	script := runInstalled
	if program != nil {
		if err := h.copy(program, answer[2]); err != nil {
			return false, err
		}
		script = ""
	}
	protocol, err := h.ask(script, markNode)
	if err == nil && !slices.Equal(protocol, []string{Protocol}) {
		err = fmt.Errorf("it speaks protocol %s, and this one %s", strings.Join(protocol, " "), Protocol)
	}
	if err != nil && program != nil {
		return true, hint.With(fmt.Errorf("the copy of %s did not start: %w", program.path, err),
			"give --ssh-binary a static build of this release for that host")
	}
	return program != nil, err
}

func (h *host) copy(program *program, unpacker string) error {
	if unpacker != fastUnpacker {
		unpacker = usualUnpacker
	}
	compressed, err := program.compressed[unpacker]()
	if err != nil {
		return err
	}
	if _, err := h.ask(fmt.Sprintf(runCopy, len(compressed), unpacker), markCopy); err != nil {
		return err
	}
	defer func() { _ = h.process.SetWriteDeadline(time.Time{}) }()
	for piece := range slices.Chunk(compressed, 32<<10) {
		_ = h.process.SetWriteDeadline(time.Now().Add(h.channel.timeout))
		if _, err := h.process.Write(piece); err != nil {
			return fmt.Errorf("cannot copy wireproof: %w", err)
		}
	}
	return nil
}
