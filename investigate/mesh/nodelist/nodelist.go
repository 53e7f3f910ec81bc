// Package nodelist reads the file of --nodes: lines of HOST KEY=VALUE..., a table under a title row, or an
// Ansible inventory.
package nodelist

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"wireproof/internal/event"
	"wireproof/internal/hint"
	"wireproof/internal/lazy"
)

// Node is one host of a list.
type Node struct {
	// Line is where the file has it.
	Line   int
	Host   string
	Labels event.Labels
	// SSHUser and SSHPort are an inventory's, if it gives them.
	SSHUser, SSHPort string
}

// row is a line that is neither blank nor a comment.
type row struct {
	line int
	text string
	// indented keeps the space before the text, in which each tab may stand for an empty cell.
	indented string
}

var (
	lineBreak = lazy.Regexp(`\r\n?|\n`)
	// blank matches a comment too, Markdown's fence, and what a spreadsheet saves for an empty row or to name
	// its separator.
	blank = lazy.Regexp(`^([#;].*|\x60{3}\w*|[,"]*|sep=.)$`)
	// A word runs to the next space outside quotes, and a comment to the end of the line.
	word = lazy.Regexp(`#.*|(?:"[^"]*"|'[^']*'|[^\s\p{Zs}#])+`)
	// A title begins with a capitalised word or a prompt, or is that of `ansible --list-hosts`.
	title = lazy.Regexp(`^("?\p{Lu}\pL*[:,]? |[$%>] |\S+[$>] |hosts \(\d+\):$)`)

	errNoLabel = errors.New("is no KEY=VALUE")
)

// Parse lists the nodes in the order of the text. An error begins with the line, if it has one.
func Parse(text string) ([]Node, error) {
	var rows []row
	for i, line := range lineBreak().Split(strings.ReplaceAll(text, "\u00a0", " "), -1) {
		if trimmed := strings.TrimSpace(line); !blank().MatchString(trimmed) {
			rows = append(rows, row{i + 1, trimmed, strings.TrimRightFunc(line, unicode.IsSpace)})
		}
	}
	if len(rows) > 0 && yamlOpening().MatchString(rows[0].text) {
		return parseYAML(text)
	}
	for len(rows) > 1 && isTitle(rows[0]) {
		rows = rows[1:]
	}
	if len(rows) > 0 {
		if t, ok := tableUnder(rows[0]); ok {
			return t.parse(rows[1:])
		}
	}
	return parseLines(rows)
}

// isTitle is true of prose above the list, and false of anything that could be a host or a title row.
func isTitle(r row) bool {
	_, _, err := splitLine(r.text)
	_, heads := tableUnder(r)
	return errors.Is(err, errNoLabel) && !heads && title().MatchString(r.text)
}

// splitLine reads HOST KEY=VALUE...
func splitLine(text string) (host string, vars variables, err error) {
	words := slices.DeleteFunc(word().FindAllString(text, -1), func(w string) bool { return w[0] == '#' })
	vars = variables{}
	for _, pair := range words[1:] {
		key, value, ok := strings.Cut(pair, "=")
		if !ok || key == "" {
			return "", nil, fmt.Errorf("after the host %.80q, %.80q %w", words[0], pair, errNoLabel)
		}
		vars[key] = unquoted(value)
	}
	return unquoted(words[0]), vars, nil
}

func unquoted(text string) string { return strings.Trim(strings.TrimSpace(text), `"'`) }

// Advise adds the line, and how to write one, to an error about a node.
func Advise(line int, err error) error {
	return hint.With(fmt.Errorf("line %d: %w", line, err),
		"give one HOST a line, with any labels as KEY=VALUE after it, and begin any other text with #")
}
