package paste

// ReadTexts is ReadTwo from memory, which lets fuzzing run without files.
func ReadTexts(original, changed []byte, format Format, handler Handler) error {
	files := [2]File{{Label: "a", Format: format}, {Label: "b", Format: format}}
	return readTwo(files, [2][]byte{original, changed}, handler)
}
