package http

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"unicode/utf8"
)

// wrapper makes frames a valid body of a media type, since a healthy gateway may refuse or mend one that is not.
type wrapper struct {
	name, mediaType  string
	opening, closing string
	// text says that the frames are spelled in letters, most of them two bytes of UTF-8.
	text bool
}

const boundary = "wireproof-7d41c0b6e2a95f38"

var (
	plainText = &wrapper{name: "text", mediaType: "text/plain; charset=utf-8", text: true}
	wrappers  = [...]*wrapper{
		plainText,
		{name: "JSON", mediaType: "application/json", opening: `{"data":"`, closing: `"}`, text: true},
		{
			name: "multipart", mediaType: "multipart/form-data; boundary=" + boundary,
			opening: "--" + boundary + "\r\nContent-Disposition: form-data; name=\"file\"; filename=\"file.bin\"\r\n" +
				"Content-Type: " + contentType + "\r\n\r\n",
			closing: "\r\n--" + boundary + "--\r\n",
		},
	}
)

// maxWrapped bounds the frames of a wrapped body, which both ends hold in memory.
const maxWrapped = 256 << 10

// wrapperNamed is nil for a body that has none.
func wrapperNamed(name string) *wrapper {
	if at := slices.IndexFunc(wrappers[:], func(w *wrapper) bool { return w.name == name }); at >= 0 {
		return wrappers[at]
	}
	return nil
}

// A byte that is no ASCII letter or digit is spelled as a letter from U+0100 to U+01FF. Its low
// byte differs from the one that it spells, so a proxy that keeps only low bytes is caught.
const firstLetter, letterMask = 0x100, 0x80

func (w *wrapper) wrap(frames []byte) []byte {
	if !w.text {
		return slices.Concat([]byte(w.opening), frames, []byte(w.closing))
	}
	body := append(make([]byte, 0, len(w.opening)+2*len(frames)+len(w.closing)), w.opening...)
	for _, b := range frames {
		if lower := b | 0x20; 'a' <= lower && lower <= 'z' || '0' <= b && b <= '9' {
			body = append(body, b)
		} else {
			body = utf8.AppendRune(body, firstLetter+rune(b^letterMask))
		}
	}
	return append(body, w.closing...)
}

var errOpening = errors.New("its first bytes were changed")

// unwrap passes on whatever wrap cannot have written, so that the frames show it as damage.
func (w *wrapper) unwrap(wrapped io.Reader) (io.Reader, error) {
	body, ending := io.ReadAll(io.LimitReader(wrapped, 2*maxWrapped+maxSurplus))
	inner, opened := bytes.CutPrefix(body, []byte(w.opening))
	if !opened && !bytes.HasPrefix([]byte(w.opening), body) {
		return nil, errOpening
	} else if !opened {
		inner = nil
	}
	kept := len(w.closing)
	for !bytes.HasSuffix(inner, []byte(w.closing[:kept])) {
		kept--
	}
	inner = inner[:len(inner)-kept]
	whole := kept == len(w.closing)
	if w.text {
		var halfLetter bool
		inner, halfLetter = unspell(inner)
		whole = whole && !halfLetter
	}
	if ending == nil && whole {
		return bytes.NewReader(inner), nil
	} else if ending == nil {
		ending = io.ErrUnexpectedEOF
	}
	return io.MultiReader(bytes.NewReader(inner), readerFunc(func([]byte) (int, error) { return 0, ending })), nil
}

// unspell overwrites the text, and says whether that ended within a letter.
func unspell(text []byte) (frames []byte, halfLetter bool) {
	frames = text[:0]
	for len(text) > 0 {
		letter, size := utf8.DecodeRune(text)
		switch {
		case letter>>8 == firstLetter>>8:
			frames = append(frames, byte(letter)^letterMask)
		case !utf8.FullRune(text):
			return frames, true
		default:
			frames = append(frames, text[:size]...)
		}
		text = text[size:]
	}
	return frames, false
}
