package settings

import (
	"bytes"
	"fmt"
	"io"
	"os"
)

// ReadFile reads a whole file. It refuses one that is longer than limit, a regular one without reading it.
func ReadFile(path string, limit Size) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	tooLong := fmt.Errorf("%s is larger than the limit of %v", path, limit)
	var content bytes.Buffer
	if info, err := file.Stat(); err == nil && Size(info.Size()) > limit {
		return nil, tooLong
	} else if err == nil {
		content.Grow(int(info.Size()) + bytes.MinRead)
	}
	if n, err := content.ReadFrom(io.LimitReader(file, int64(limit)+1)); err != nil {
		return nil, err
	} else if Size(n) > limit {
		return nil, tooLong
	}
	return content.Bytes(), nil
}

// ReadPayload returns the bytes of --payload-file, or nil without that flag.
func (t Test) ReadPayload() ([]byte, error) {
	if t.PayloadFile == "" {
		return nil, nil
	}
	file, err := ReadFile(t.PayloadFile, MaxPayloadFile)
	if err != nil {
		return nil, fmt.Errorf("--payload-file: %w", err)
	} else if len(file) == 0 {
		return nil, fmt.Errorf("--payload-file: %s is empty", t.PayloadFile)
	}
	return file, nil
}
