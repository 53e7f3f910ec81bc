package fleet

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"wireproof/internal/hint"
	"wireproof/internal/link/transport"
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

	// runInstalled takes the arguments.
	runInstalled = "exec wireproof %s\n"

	// runCopy takes the sizes of the pieces, their unpacker and the arguments. It asks for each piece with a mark.
	// The braces make sh read the whole script first. It tries each directory, as /tmp is often mounted noexec.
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
exec 3>&1
$limit sh -c 'for size do echo ` + markCopy + ` >&3; head -c "$size"; done' sh %s | %s -d >"$d/wireproof" &&
	chmod 700 "$d/wireproof" && "$d/wireproof" %s 3>&-
exit
}
`
)

const (
	// maxBanner bounds what a login may print before each answer.
	maxBanner = 1 << 20
	// pieceSize bounds what sshd has to buffer. It copies its buffer each time that it grows,
	// which for a program sent whole costs more than the encryption and the unpacking.
	pieceSize = 1 << 20
	// pieceTime lets loginsAtOnce copies share an uplink of 1.5 Mbit/s.
	pieceTime = 3 * time.Minute
)

// shell is one login. Once wireproof runs there, it is the channel's connection.
type shell struct {
	*transport.Process
	output *bufio.Reader
}

func (s *shell) Read(buffer []byte) (int, error) { return s.output.Read(buffer) }

// ask writes the input, and returns the words that follow a mark. A zero timeout is none.
func (s *shell) ask(input []byte, mark string, timeout time.Duration) ([]string, error) {
	if timeout > 0 {
		_ = s.SetDeadline(time.Now().Add(timeout))
		defer func() { _ = s.SetDeadline(time.Time{}) }()
	}
	// A write that fails shows in the read.
	_, _ = s.Write(input)
	for read := 0; read < maxBanner; {
		line, err := s.output.ReadSlice('\n')
		read += len(line)
		switch words := strings.Fields(string(line)); {
		case errors.Is(err, bufio.ErrBufferFull):
		case errors.Is(err, io.EOF):
			return nil, errors.New("its shell ended without an answer")
		case errors.Is(err, os.ErrDeadlineExceeded):
			return nil, transport.Mark(fmt.Errorf("it was silent for %v", timeout), transport.ErrUnreachable)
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

// start runs a wireproof on a host that gave this answer to askHost. Its link may be silent for the given time.
func (s *shell) start(answer []string, programs *programs, silence time.Duration) error {
	answer = append(answer, "", "", "", "")
	program, err := programs.choose(platformOf(answer[0], answer[1]), answer[3] == Protocol)
	if err != nil {
		return err
	}
	args := fmt.Sprintf("node --timeout %dms", silence.Milliseconds())
	if program == nil {
		_, err := s.ask(fmt.Appendf(nil, runInstalled, args), markNode, silence)
		return err
	}
	protocol, err := s.copy(program, answer[2], args)
	if err == nil && !slices.Equal(protocol, []string{Protocol}) {
		err = fmt.Errorf("it speaks protocol %s, and this one %s", strings.Join(protocol, " "), Protocol)
	}
	if err != nil && !isUnreachable(err) {
		return hint.With(fmt.Errorf("the copy of %s did not start: %w", program.path, err),
			"give --ssh-binary a static build of this release for that host")
	}
	return err
}

// copy sends the program and runs it, and returns the protocol that it answers with.
func (s *shell) copy(program *program, unpacker, args string) ([]string, error) {
	if unpacker != fastUnpacker {
		unpacker = usualUnpacker
	}
	compressed, err := program.compressed[unpacker]()
	if err != nil {
		return nil, err
	}
	var sizes []string
	for piece := range slices.Chunk(compressed, pieceSize) {
		sizes = append(sizes, fmt.Sprint(len(piece)))
	}
	input := fmt.Appendf(nil, runCopy, strings.Join(sizes, " "), unpacker, args)
	for piece := range slices.Chunk(compressed, pieceSize) {
		if _, err := s.ask(input, markCopy, pieceTime); err != nil {
			return nil, err
		}
		input = piece
	}
	return s.ask(input, markNode, pieceTime)
}
