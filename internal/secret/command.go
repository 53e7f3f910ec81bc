package secret

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"wireproof/internal/lazy"
	"wireproof/internal/printable"
)

// Command returns a shell line as it may be shown, and the values that this withholds: those of
// variables and headers, of flags that name a credential, and the password of a URL. A value that only
// says where a secret is, as a file's path or $NAME does, stays, so that the line still runs.
func Command(line string) (shown string, withheld Values) {
	var s scanner
	shown = s.line(line)
	return shown, s.withheld
}

var (
	shellWord = lazy.Regexp(`(?s)(?:\\.|'[^']*'|"(?:[^"\\]|\\.)*"|\$\([^)]*\)|[^\s;&|])+`)
	quoting   = lazy.Regexp(`(?s)\\.|'[^']*'|"(?:[^"\\]|\\.)*"`)
	reference = lazy.Regexp(`^(?:\$\w+|\$\{\w+\}|%[hp])$`)

	// The group of each of these four is the value.
	variable    = lazy.Regexp(`(?s)^(?:-e)?[A-Za-z_][\w.-]*=(.*)`)
	header      = lazy.Regexp(`(?s)^(?:(?i:[\w-]*authorization|cookie|x-[\w-]+):\s*|[A-Za-z][\w-]*:\s+)(.+)`)
	urlPassword = lazy.Regexp(`(?:://|^)[^\s/:@]*:([^\s/,]+)@`)
	parameter   = lazy.Regexp(`(?i)[,?&][\w.-]*` + credentials + `=([^,&]+)`)

	// option is a flag and its value in one word, or one of ssh's -o.
	option     = lazy.Regexp(`(?s)^([\w.-]+[= ]\s*)(.*)`)
	credential = lazy.Regexp(`(?i)` + credentials + `$`)
)

// credentials are how the name of one ends.
const credentials = `(?:pass(?:word|wd|phrase)?|pwd?|token|secret|key|auth|authorization|credentials?|cookie|sig)`

// scanner takes the secrets out of one line, and out of the lines that are quoted in it.
type scanner struct{ withheld Values }

func (s *scanner) line(line string) string {
	var previous string
	var inSshpass bool
	return shellWord().ReplaceAllStringFunc(line, func(typed string) string {
		word, flag := unquote(typed), previous
		var shown string
		switch {
		case inSshpass && flag == "-p":
			shown = s.withhold(word)
		case inSshpass && strings.HasPrefix(word, "-p"):
			shown = "-p" + s.withhold(word[2:])
		case flag == "-o" || strings.HasPrefix(word, "-"):
			shown = s.option(word)
		case strings.HasPrefix(flag, "-") && !strings.Contains(flag, "="):
			shown = s.valueOf(flag, word)
		default:
			shown = s.argument(word)
		}
		previous = word
		// sshpass's own flags end where its command begins.
		isFlagOrValue := strings.HasPrefix(word, "-") || flag == "-P"
		inSshpass = filepath.Base(word) == "sshpass" || inSshpass && isFlagOrValue
		if shown == word {
			return typed
		}
		return printable.Command(shown)
	})
}

func (s *scanner) option(word string) string {
	if parts := option().FindStringSubmatch(word); parts != nil && !strings.HasPrefix(word, "-e") {
		return parts[1] + s.valueOf(strings.TrimRight(parts[1], "= "), parts[2])
	}
	return s.argument(word)
}

func (s *scanner) valueOf(flag, value string) string {
	if credential().MatchString(flag) {
		return s.withhold(value)
	}
	return s.argument(value)
}

func (s *scanner) argument(word string) string {
	for _, form := range []*regexp.Regexp{variable(), header()} {
		if at := form.FindStringSubmatchIndex(word); at != nil {
			return word[:at[2]] + s.withhold(word[at[2]:])
		}
	}
	if shellWord().FindString(word) != word {
		return s.line(word)
	}
	for _, form := range []*regexp.Regexp{urlPassword(), parameter()} {
		word = form.ReplaceAllStringFunc(word, func(match string) string {
			at := form.FindStringSubmatchIndex(match)
			return match[:at[2]] + s.withhold(match[at[2]:at[3]]) + match[at[3]:]
		})
	}
	return word
}

func (s *scanner) withhold(value string) string {
	if value == "" || value == Withheld || reference().MatchString(value) || isFile(value) {
		return value
	}
	s.withheld = append(s.withheld, value)
	return Withheld
}

func isFile(path string) bool {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		path = filepath.Join(os.Getenv("HOME"), rest)
	}
	_, err := os.Stat(path)
	return err == nil
}

// unquote gives the text of a shell's word.
func unquote(typed string) string {
	return quoting().ReplaceAllStringFunc(typed, func(part string) string {
		if part[0] == '\\' {
			return part[1:]
		}
		return part[1 : len(part)-1]
	})
}
