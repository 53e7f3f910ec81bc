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

// This file talks to the sh of a login, until a wireproof runs in its place.
// The scripts go over standard input, so the user's own shell sees only "sh".

// Each mark begins a line that the node answers with. Other lines are a login's banner.
const (
	markHost = "wireproof-host"
	markCopy = "wireproof-copy"
	markNode = "wireproof-node"
	// markSize is followed by the size of the copy so far.
	markSize = "wireproof-size"

	temporaryPrefix = "wireproof-node."
)

const (
	// askHost is answered with the system, the machine, an unpacker, and the protocol of any wireproof there.
	askHost = `printf '\n%s\n' "` + markHost + ` $(uname -sm) ` +
		`$(command -v ` + fastUnpacker + ` >/dev/null && echo ` + fastUnpacker + ` || echo ` + usualUnpacker + `) ` +
		`$(wireproof node --protocol 2>/dev/null </dev/null)"` + "\n"

	// installed and copied are the program's path in a node's command line. sudo has a PATH of its own.
	installed, copied = `"$(command -v wireproof)"`, `"$f"`

	// runCopy takes the program's size, the sizes of its pieces, their unpacker and the command. It asks for each
	// piece with a mark. The braces make sh read the whole script first. It tries each directory, as /tmp may be
	// full or mounted noexec. A piece can take minutes on a slow link, so it tells of its progress meanwhile.
	runCopy = `{
umask 077
d=
trap 'rm -rf "$d"' EXIT
trap 'exit 1' HUP INT TERM PIPE
for base in "${TMPDIR:-/tmp}" /var/tmp /dev/shm "$HOME"; do
	d=$(mktemp -d "$base/` + temporaryPrefix + `XXXXXXXX" 2>/dev/null) || continue
	f=$d/wireproof
	(echo '#!/bin/sh' >"$f" && chmod 700 "$f" && "$f" && head -c %d /dev/zero >"$f") 2>/dev/null && break
	rm -rf "$d"
	d=
done
[ -n "$d" ] || { echo "no temporary directory has room for a program and lets it run" >&2; exit 1; }
limit=
timeout 1 true 2>/dev/null && limit='timeout 1800'
while sleep 1 >/dev/null && size=$(wc -c <"$f"); do echo ` + markSize + ` $size; done 2>/dev/null &
exec 3>&1
$limit sh -c 'for size do echo ` + markCopy + ` >&3; head -c "$size"; done' sh %s | %s -d >"$f" || exit
{ kill -KILL $!; wait $!; } 2>/dev/null
%s 3>&-
exit
}
`
)

const (
	// maxBanner bounds what a login may print before each answer.
	maxBanner = 1 << 20
	// maxQuoted is how much of that an error shows.
	maxQuoted = 300
	// pieceSize bounds what sshd has to buffer. It copies its buffer each time that it grows,
	// which for a program sent whole costs more than the encryption and the unpacking.
	pieceSize = 1 << 20
)

// shell is one login. Once wireproof runs there, it is the channel's connection.
type shell struct {
	*transport.Process
	output *bufio.Reader
}

func (s *shell) Read(buffer []byte) (int, error) { return s.output.Read(buffer) }

// ask writes the input, and returns the words that follow a mark. The host may go without progress for
// the timeout, or for ever if that is 0. An error quotes what came in place of the answer, such as the
// words of a forced command.
func (s *shell) ask(input []byte, mark string, timeout time.Duration) ([]string, error) {
	// A write that fails shows in the read.
	go func() { _, _ = s.Write(input) }()
	answer, other, err := s.await(mark, timeout)
	if err != nil && len(other) > 0 {
		text := s.Mask(strings.Join(other, " "))
		err = fmt.Errorf("%w; it printed: %s", err, strings.ToValidUTF8(text[max(0, len(text)-maxQuoted):], ""))
	}
	return answer, err
}

// await also returns the words of the lines that have no mark.
func (s *shell) await(mark string, timeout time.Duration) (answer, other []string, err error) {
	extend := func() {
		if timeout > 0 {
			_ = s.SetReadDeadline(time.Now().Add(timeout))
		}
	}
	extend()
	defer func() { _ = s.SetReadDeadline(time.Time{}) }()
	for read, size := 0, ""; read < maxBanner; {
		raw, err := s.output.ReadSlice('\n')
		read += len(raw)
		line := string(raw)
		words := strings.Fields(line)
		switch {
		case err != nil || len(words) == 0 || words[0] != mark && words[0] != markSize:
			other = append(other, words...)
		case strings.HasSuffix(line, "\r\n"):
			return nil, nil, hint.With(errors.New("it turns LF into CRLF, as a terminal does"),
				"take -t out of --ssh-command")
		case words[0] == mark:
			return words[1:], nil, nil
		case line != size:
			size = line
			extend()
		}
		switch {
		case errors.Is(err, io.EOF):
			return nil, other, errors.New("its shell ended without an answer")
		case errors.Is(err, os.ErrDeadlineExceeded):
			stalled := fmt.Errorf("it made no progress in %v", timeout)
			return nil, other, transport.Mark(stalled, transport.ErrUnreachable)
		case err != nil && !errors.Is(err, bufio.ErrBufferFull):
			return nil, other, err
		}
	}
	return nil, other, errors.New("its login prints without end")
}

// start runs a wireproof on a host, unless its greeting is from one. Its link may be silent for the given time.
func (s *shell) start(g greeting, programs *programs, sudo bool, silence time.Duration) error {
	if g.mark == markNode {
		return checkProtocol(g.words)
	}
	answer := append(slices.Clone(g.words), "", "", "", "")
	program, err := programs.choose(platformOf(answer[0], answer[1]), answer[3] == Protocol)
	if err != nil {
		return err
	}
	if program == nil {
		_, err := s.ask([]byte("exec "+nodeCommand(installed, sudo, silence)+"\n"), markNode, silence)
		return err
	}
	protocol, err := s.copy(program, answer[2], nodeCommand(copied, sudo, silence), silence)
	if err == nil {
		err = checkProtocol(protocol)
	}
	if err != nil && !isUnreachable(err) && sudo {
		return fmt.Errorf("the copy of %s did not start under 'sudo -n': %w", program.path, err)
	} else if err != nil && !isUnreachable(err) {
		return hint.With(fmt.Errorf("the copy of %s did not start: %w", program.path, err),
			"give --ssh-binary a static build of this release for that host")
	}
	return err
}

func checkProtocol(words []string) error {
	if !slices.Equal(words, []string{Protocol}) {
		return fmt.Errorf("it speaks protocol %s, and this one %s", strings.Join(words, " "), Protocol)
	}
	return nil
}

// nodeCommand is the shell line that runs a program as a node.
func nodeCommand(program string, sudo bool, silence time.Duration) string {
	command := fmt.Sprintf("%s node --timeout %dms", program, silence.Milliseconds())
	if sudo {
		// sudo clears the environment.
		return "sudo -n " + command + ` --connection "$SSH_CONNECTION"`
	}
	return command
}

// copy sends the program and runs it, and returns the protocol that it answers with.
func (s *shell) copy(program *program, unpacker, command string, silence time.Duration) ([]string, error) {
	if unpacker != fastUnpacker {
		unpacker = usualUnpacker
	}
	compressed, err := program.compressed[unpacker]()
	if err != nil {
		return nil, err
	}
	var sizes []string
	for piece := range slices.Chunk(compressed.data, pieceSize) {
		sizes = append(sizes, fmt.Sprint(len(piece)))
	}
	input := fmt.Appendf(nil, runCopy, compressed.room, strings.Join(sizes, " "), unpacker, command)
	for piece := range slices.Chunk(compressed.data, pieceSize) {
		if _, err := s.ask(input, markCopy, silence); err != nil {
			return nil, err
		}
		input = piece
	}
	return s.ask(input, markNode, silence)
}
