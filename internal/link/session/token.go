package session

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"wireproof/internal/hint"
	"wireproof/internal/settings"
)

// Token is the secret that both ends share. It is never sent in a handshake.
type Token string

// TokenVariable is the environment variable that holds it.
const TokenVariable = "WIREPROOF_TOKEN" //nolint:gosec // a name, not a secret

const maxTokenFile = 64 << 10

// ErrNoToken says that there is neither that variable nor a file.
var ErrNoToken = hint.With(errors.New("no token"),
	"set "+TokenVariable+" or give --token-file, with the same secret at both ends")

// NewToken makes up a token.
func NewToken() Token { return Token(rand.Text()) }

// ReadToken reads the file, or without one the variable. It ignores white space and a byte order mark.
func ReadToken(path string) (Token, error) {
	if path == "" {
		if token := strings.TrimSpace(os.Getenv(TokenVariable)); token != "" {
			return Token(token), nil
		}
		return "", ErrNoToken
	}
	text, err := settings.ReadFile(path, maxTokenFile)
	if err == nil {
		text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	}
	token := strings.TrimSpace(string(text))
	switch {
	case err != nil:
		return "", fmt.Errorf("--token-file: %w", err)
	case token == "":
		return "", fmt.Errorf("--token-file: %s is empty", path)
	}
	return Token(token), nil
}

// Sign is the HMAC-SHA256 of the parts under the token.
func (t Token) Sign(parts ...[]byte) []byte {
	sum := sign([]byte(t), parts...)
	return sum[:]
}
