package notation

import (
	"slices"
	"strings"
)

// isPaddedDecimal recognises od -An -tu1, whose two-digit numbers would pass for hex but for their spacing.
func (s *listStats) isPaddedDecimal() bool {
	return s.wide && s.lettered+s.padded == 0 && s.longest <= 3
}

// rareRadix recognises bytes in binary and the words of od -An, which are valid hex too.
func (s *listStats) rareRadix() Format {
	switch {
	case s.count < 4 || s.marked > 0 || 2*s.ones < s.count && s.octalWords == 0:
	case s.binary == s.count:
		return Bits
	case s.octalWords == s.count && s.count >= 8*s.lineCount-7 && s.padded > 0:
		return Octal
	}
	return ""
}

func (s *listStats) reading(format Format, confidence Confidence) Reading {
	layout := *s.listLayout
	layout.radix = map[Format]uint64{Decimal: 10, Octal: 8, Bits: 2}[format]
	layout.words = format == Octal && s.longest == 6
	if layout.radix == 0 {
		layout.radix, layout.words, layout.reversed = 16, s.longest > 3, format == WordsLE
	}
	if format == Hex && s.marked > 0 && s.marked < s.count && !layout.words {
		layout.radix = 10 // as in C
	}
	return Reading{Format: format, Confidence: confidence, read: layout.read}
}

func (s *listStats) named(format Format) []Reading {
	if !slices.Contains([]Format{Hex, Decimal, Octal, Bits, WordsLE, WordsBE}, format) {
		return nil
	}
	return []Reading{s.reading(format, Likely)}
}

// readings returns one for each radix that the numbers allow.
func (s *listStats) readings() (found []Reading) {
	confidence := s.confidence()
	for _, format := range s.formats() {
		found = append(found, s.reading(format, confidence))
	}
	decimalOnly := len(found) == 1 && found[0].Format == Decimal
	if decimalOnly && s.longest <= 2 && s.negative == 0 {
		found = append(found, s.reading(Hex, Unlikely))
	}
	// A column of small numbers is how PowerShell prints bytes, and is also an ordinary file.
	if decimalOnly && confidence == Likely && s.closer == 0 && s.lineCount > 1 && s.separator == 0 &&
		s.count <= 15*(s.lineCount-1)+1 {
		found = append(found, AsBytes())
	}
	return found
}

func (s *listStats) formats() []Format {
	lead := strings.ToLower(string(s.around.lead))
	inNodeBuffer := s.closer == '>' && strings.HasSuffix(lead, "buffer ")
	typed := s.closer == '}' || strings.HasSuffix(lead, "<<") || strings.Contains(lead, "array") ||
		strings.HasSuffix(lead, `"data":[`)
	switch {
	case s.likeTable && s.marked+s.lettered == 0:
		return nil
	case s.rareRadix() != "":
		return []Format{s.rareRadix()}
	case s.longest > 3:
		return s.wordFormats()
	case s.marked > 0 || s.lettered > 0 || inNodeBuffer || s.separator == ':' || s.separator == '-':
		// Unless marked, hex is padded to two digits throughout or nowhere, and has some such numbers.
		if s.marked == 0 && (s.longest > 2 || s.padded > 0 && s.shortest == 1 || s.longest < 2 && s.extended == 0) {
			return nil
		}
		return []Format{Hex}
	case s.shortest == 3 && s.negative+s.nonOctal == 0 && (s.closer == 0 || s.padded+s.overByte > 0):
		if s.overByte > 0 || s.padded > 0 && s.count >= 24 {
			return []Format{Octal}
		}
		return []Format{Octal, Decimal}
	case s.overByte > 0 || s.negative > 0 && s.high > 0 || s.padded > 0 && s.shortest == 1:
		return nil
	case s.shortest != 2 || s.longest != 2 || s.negative > 0 || s.isPaddedDecimal():
		return []Format{Decimal}
	case s.padded > 0 || s.closer == 0 && s.separator == 0:
		return []Format{Hex}
	case typed:
		return []Format{Decimal}
	}
	return []Format{Decimal, Hex}
}

// wordFormats covers numbers longer than a byte: one run of hex, groups of it, or machine words.
func (s *listStats) wordFormats() []Format {
	switch {
	case s.negative > 0 || s.lettered+s.marked == 0 || s.longest%2 != 0 || s.shortest%2 != 0:
		return nil
	case s.count == 1 || s.closer == '>' || s.closer == '}' && s.separator == 0:
		return []Format{Hex}
	case s.shortest == s.longest && s.longest <= 16 && (s.marked > 0 || s.closer != 0):
		return []Format{WordsLE, WordsBE}
	case s.separator == 0 && s.marked == 0:
		return []Format{Hex}
	}
	return nil
}

// confidence weighs whether an ordinary file would hold such a list, and little else.
func (s *listStats) confidence() Confidence {
	bracketed := s.closer != 0 && s.closer != '(' && s.closer != '"' && s.closer != '\''
	words := s.around.words()
	var likely bool
	switch {
	case s.count == 1 && s.longest > 3:
		likely = s.longest >= 10 && (words == "" || !isHashLength(s.longest)) || words == "x"
	case s.longest > 3:
		likely = s.closer == '>' ||
			s.count >= 4 && (bracketed || s.separator != 0 || s.count > s.lineCount && s.length >= 32)
	case s.extended == s.count && s.count > 0:
	case s.marked > 0 || s.extended > 0:
		likely = s.count >= 2 || bracketed
	case bracketed:
		likely = s.count >= 4 || s.count >= 2 && words == "" || hasByteType(words) && len(s.around.tail) <= 2
	case s.lettered > 0:
		const inMACAddress = 6
		likely = s.count > inMACAddress || s.count >= 4 && s.count < inMACAddress && words == ""
	default:
		likely = s.areBareBytes()
	}
	if likely {
		return Likely
	}
	return Doubtful
}

// areBareBytes says that decimal numbers without brackets are too many, too unsorted and too large to be a table.
func (s *listStats) areBareBytes() bool {
	inRows := s.count > 15*(s.lineCount-1)+1
	enough := s.count >= 16 || s.lineCount == 1 && (s.count >= 8 || s.count >= 4 && s.high+s.negative+s.padded > 0)
	return enough && s.descents > s.count/8 && (s.high+s.negative > 0 || inRows && s.longest > 1)
}

func hasByteType(words string) bool {
	return slices.ContainsFunc([]string{"byte", "buffer", "int8", "u8", "char"}, func(name string) bool {
		return strings.Contains(words, name)
	})
}
