package lines

import "bytes"

// No terminal or mail program wraps at fewer columns.
const narrowestWrap = 60

// Unwrap joins each line of the greatest width to the next, as they were before a terminal broke them.
// Even says that no more than one long line falls short of that width.
func Unwrap(text []byte) (joined []byte, breaks int, even bool) {
	all := bytes.Split(bytes.TrimRight(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), "\n"), []byte("\n"))
	width, short := narrowestWrap, 0
	for _, line := range all {
		width = max(width, len(line))
	}
	for i, line := range all {
		joined = append(joined, line...)
		if len(line) == width && i+1 < len(all) && !IsPrompt(all[i+1]) {
			breaks++
			continue
		}
		joined = append(joined, '\n')
		if len(line) < width-1 && len(line) >= width/2 { // a space at the end may have been lost
			short++
		}
	}
	return joined, breaks, short <= 1
}
