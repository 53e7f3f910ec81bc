package paste

// Decode reads one half from memory, which lets fuzzing run without files.
func Decode(content []byte, format Format) ([]byte, error) {
	s := newSource("in", content, format)
	s.promoteDoubtful()
	if err := s.decode(); err != nil {
		return nil, err
	}
	return s.decoded[0].data(), nil
}

// ReadTexts is ReadTwo from memory.
func ReadTexts(original, changed []byte) (*Pair, error) {
	halves, err := decodeBoth([2]*source{newSource("a", original, ""), newSource("b", changed, "")})
	if err != nil {
		return nil, err
	}
	return pairOf(halves)
}
