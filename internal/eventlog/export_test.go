package eventlog

// The tests lie outside the package, as they use report, which imports it.
const (
	BlockSize = blockSize
	LongLine  = longLine
	MaxLine   = maxLine
)
