package nodelist

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"wireproof/internal/event"
	"wireproof/internal/lazy"
)

// Titles of columns, in lower case and without punctuation. A host is taken from the first that a table has.
var (
	hostTitles = []string{
		"internalip", "privateip", "privateipaddress", "ipaddress", "ip", "address",
		"hostname", "host", "nodename", "node", "name", "hostnames", "hosts", "nodes",
	}
	// Other columns, such as a node's age, would only give false suspects.
	labelTitles = []string{"region", "zone", "rack"}
)

var (
	punctuation = lazy.Regexp(`[\s_-]`)
	// These may separate the columns.
	tab, delimiter, gap, spaces = lazy.Regexp(`\t`), lazy.Regexp(`[,;|]`), lazy.Regexp(`\s{2,}`), lazy.Regexp(`\s+`)

	quoted    = lazy.Regexp(`"[^"]*"`)
	underline = lazy.Regexp(`^[-=+|:\s]+$`)
	// totals begins a row that adds up the others.
	totals = lazy.Regexp(`^[|,"*\s]*((Grand |Sub ?)?([Tt]otal|TOTAL)s?|Sum|SUM)[:"*]*([\s,;|]|$)`)
	ip     = lazy.Regexp(`(\d+\.){3}\d|:[[:xdigit:]]*:`)
)

// table is what a title row says of the rows under it.
type table struct {
	separator *regexp.Regexp
	titles    []string
	host      int
}

// textOf is the part of a row that the separator divides.
func (t table) textOf(r row) string {
	if t.separator == tab() {
		return r.indented
	}
	return r.text
}

// tableUnder is false unless r is a title row that has a column of hosts.
func tableUnder(r row) (t table, ok bool) {
	text := r.text
	if strings.ContainsAny(text, "=#") {
		return t, false
	}
	// A title may have a space in it, so the separator is the first that gives the column.
	for _, t.separator = range []*regexp.Regexp{tab(), delimiter(), gap(), spaces()} {
		t.titles = t.separator.Split(strings.ToLower(t.textOf(r)), -1)
		if t.separator == spaces() && text != strings.ToUpper(text) && !allKnown(t.titles) {
			break // a sentence
		}
		for i, title := range t.titles {
			t.titles[i] = punctuation().ReplaceAllString(unquoted(title), "")
		}
		for _, title := range hostTitles {
			if t.host = slices.Index(t.titles, title); t.host >= 0 {
				return t, true
			}
		}
	}
	return t, false
}

func allKnown(titles []string) bool {
	return !slices.ContainsFunc(titles, func(title string) bool {
		return !slices.Contains(hostTitles, title) && !slices.Contains(labelTitles, title)
	})
}

func (t table) parse(rows []row) (nodes []Node, err error) {
	rows = slices.DeleteFunc(rows, func(r row) bool {
		return underline().MatchString(r.text) || totals().MatchString(r.text) && !ip().MatchString(r.text)
	})
	if len(t.titles) == 1 {
		return parseLines(rows)
	}
	separator := t.separator
	if separator == gap() && t.host == 0 {
		separator = spaces() // the widest name may have only one space after it
	}
	for _, r := range rows {
		// A separator within quotes is part of its cell.
		cells := separator.Split(quoted().ReplaceAllStringFunc(t.textOf(r), func(cell string) string {
			return separator.ReplaceAllString(cell, " ")
		}), -1)
		if len(cells) <= t.host || unquoted(cells[t.host]) == "" {
			return nil, fmt.Errorf("line %d: the column %q is empty", r.line, t.titles[t.host])
		}
		node := Node{Line: r.line, Host: unquoted(cells[t.host]), Labels: event.Labels{}}
		for i, title := range t.titles {
			// Where a cell is missing, it is not known which.
			if len(cells) == len(t.titles) && slices.Contains(labelTitles, title) && unquoted(cells[i]) != "" {
				node.Labels[title] = unquoted(cells[i])
			}
		}
		nodes = append(nodes, node)
	}
	return nodes, nil
}
