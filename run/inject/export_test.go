package inject

import "bytes"

// Apply returns a damaged copy of a whole stream, and the number of faults in it.
func Apply(plan Plan, data []byte) ([]byte, int64) {
	var out bytes.Buffer
	s := NewWriter(plan, &out)
	_, _ = s.Write(data) // a bytes.Buffer takes everything
	_ = s.Close()
	return out.Bytes(), s.Faults()
}
