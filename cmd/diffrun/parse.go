package diffrun

import (
	"fmt"
	"strings"

	"wireproof/mirror"
	"wireproof/mirror/paste"
)

// ParseFormats takes --from: nothing, one format for both inputs, or one for each.
func ParseFormats(text string) (formats [2]paste.Format, err error) {
	if text == "" {
		return formats, nil
	}
	first, second, two := strings.Cut(text, ",")
	if !two {
		second = first
	}
	for i, name := range []string{first, second} {
		formats[i], err = paste.ParseFormat(name)
		if err != nil {
			return formats, fmt.Errorf("--from: %w", err)
		}
	}
	return formats, nil
}

// ParseColumn takes --as, --as-offset and --byte-order. It returns nil without the first.
func ParseColumn(as string, offset int64, byteOrder string) (*mirror.Column, error) {
	if as == "" {
		return nil, nil
	}
	valueType, err := mirror.ParseValueType(as)
	if err != nil {
		return nil, fmt.Errorf("--as: %w", err)
	}
	order := strings.TrimSuffix(strings.ToLower(byteOrder), "-endian")
	if order != "little" && order != "big" {
		return nil, fmt.Errorf("--byte-order is little or big, not %q", byteOrder)
	}
	return &mirror.Column{Type: valueType, Offset: offset, BigEndian: order == "big"}, nil
}
