package cmd

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/pflag"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"wireproof/internal/hint"
	"wireproof/internal/session"
	"wireproof/internal/settings"
)

const (
	tokenVariable = "WIREPROOF_TOKEN"
	maxTokenFile  = 64 << 10
)

var errNoToken = hint.With(errors.New("no token"),
	"set "+tokenVariable+" or give --token-file, with the same secret at both ends")

type tokenOptions struct {
	file string
}

func (o *tokenOptions) bind(flags *pflag.FlagSet) {
	flags.StringVar(&o.file, "token-file", "", "read the shared token from `FILE`, not from "+tokenVariable)
}

// read ignores the white space and byte order mark that editors add.
func (o *tokenOptions) read() (session.Token, error) {
	if o.file == "" {
		if token := strings.TrimSpace(os.Getenv(tokenVariable)); token != "" {
			return session.Token(token), nil
		}
		return "", errNoToken
	}
	raw, err := readAtMost(o.file, maxTokenFile)
	if err != nil {
		return "", fmt.Errorf("--token-file: %w", err)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	token := strings.TrimSpace(string(text))
	switch {
	case err != nil:
		return "", fmt.Errorf("--token-file: %w", err)
	case token == "":
		return "", fmt.Errorf("--token-file: %s is empty", o.file)
	}
	return session.Token(token), nil
}

// readAtMost refuses a longer file, and a regular one without reading it.
func readAtMost(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	tooLong := fmt.Errorf("%s is larger than the limit of %v", path, settings.Size(limit))
	var content bytes.Buffer
	if info, err := file.Stat(); err == nil && info.Size() > limit {
		return nil, tooLong
	} else if err == nil {
		content.Grow(int(info.Size()) + bytes.MinRead)
	}
	if n, err := content.ReadFrom(io.LimitReader(file, limit+1)); err != nil {
		return nil, err
	} else if n > limit {
		return nil, tooLong
	}
	return content.Bytes(), nil
}
