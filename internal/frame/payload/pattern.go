package payload

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"net/netip"
)

// Pattern names what generated payload looks like.
type Pattern string

// Mixed rotates through every design, by weight.
const Mixed Pattern = "mixed"

// Design is one pattern and the fault that it is for.
type Design struct {
	Pattern Pattern
	Purpose string
	// weight is the design's share of Mixed.
	weight int
	// stroke appends the next few bytes, at most maxStroke, to a template.
	stroke func(painter, []byte) []byte
}

const (
	maxStroke = 1024
	lineSize  = 64
)

// Designs lists every pattern but Mixed.
var Designs = [...]Design{
	{"sparse", "shifted bytes, which it slips past TCP's checksum", 5, painter.sparse},
	{"balanced", "stale or foreign cache lines, likewise", 3, painter.balanced},
	{"columns", "faults that need zero-heavy database pages", 2, painter.columns},
	{"random", "any change that keeps the sum, such as swapped words", 1, painter.noise},
	{"text", "proxies that rewrite CR LF or HTTP", 1, painter.text},
	{"addresses", "NATs that rewrite addresses in the payload", 1, painter.spelledAddresses},
	{"walking", "stuck or coupled bits", 1, painter.walking},
	{"zeros", "bits that rise, and zero-run compression", 1, painter.zeros},
	{"ones", "bits that fall, and zeroed blocks", 1, painter.ones},
}

// Patterns lists every pattern, Mixed first.
func Patterns() []Pattern {
	patterns := []Pattern{Mixed}
	for _, design := range Designs {
		patterns = append(patterns, design.Pattern)
	}
	return patterns
}

// rotation lists the indexes in Designs that successive frames take.
func rotation(pattern Pattern) []int {
	var order []int
	for round, added := 0, true; added; round++ {
		added = false
		for i, design := range Designs {
			if round < design.weight && (pattern == Mixed || pattern == design.Pattern) {
				order, added = append(order, i), true
			}
		}
	}
	return order
}

type painter struct {
	random    *rand.Rand
	addresses []netip.AddrPort
}

// unevenByte is neither 00 nor ff, which both count as zero in TCP's sum.
func (p painter) unevenByte() byte { return byte(1 + p.random.IntN(254)) }

// sparse adds up to zero at either parity, and nearly every byte of it is a
// zero that can be lost without changing the sum.
func (p painter) sparse(to []byte) []byte {
	v := p.unevenByte()
	cell := [lineSize / 2]byte{v, v, ^v, ^v}
	return append(to, cell[:]...)
}

// balanced adds up to zero over every cell. Repeating each cell keeps that
// true of most lines even where a segment boundary cuts a cell.
func (p painter) balanced(to []byte) []byte {
	v, w := p.unevenByte(), p.unevenByte()
	for range 32 * (1 + p.random.IntN(4)) {
		to = append(to, v, w, ^v, ^w)
	}
	return to
}

// columns is a run of one 64-bit decimal, as a sorted database column has.
func (p painter) columns(to []byte) []byte {
	value := uint64(2_400_000+p.random.IntN(100_000)) << (8 * p.random.IntN(2))
	for range 4 + p.random.IntN(16) {
		to = binary.LittleEndian.AppendUint64(to, value)
	}
	return to
}

func (p painter) noise(to []byte) []byte {
	return binary.LittleEndian.AppendUint64(to, p.random.Uint64())
}

func (p painter) text(to []byte) []byte {
	lines := [...]string{
		"GET /items/%d HTTP/1.1\r\nHost: wireproof.invalid\r\nAccept-Encoding: gzip\r\n\r\n",
		"HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\nContent-Length: %d\r\n\r\n",
		"Transfer-Encoding: chunked\r\n\r\n%x\r\n",
		"Connection: keep-alive\r\nETag: \"%x\"\r\n",
		"line %d ends in a bare line feed\n",
		"line %d ends in a bare carriage return\r",
		"\r\n.\r\n%d\r\n",
	}
	return fmt.Appendf(to, lines[p.random.IntN(len(lines))], p.random.Uint32())
}

func (p painter) spelledAddresses(to []byte) []byte {
	to = p.noise(to)
	if len(p.addresses) == 0 {
		return to
	}
	address := p.addresses[p.random.IntN(len(p.addresses))]
	ip, port := address.Addr().Unmap().WithZone(""), address.Port()
	to = binary.BigEndian.AppendUint16(append(to, ip.AsSlice()...), port)
	commas := bytes.ReplaceAll([]byte(ip.String()), []byte("."), []byte(","))
	return fmt.Appendf(to, " %s %s\r\nPORT %s,%d,%d\r\n", ip, netip.AddrPortFrom(ip, port), commas, port>>8, port&0xff)
}

// walking moves a lone one, and a lone zero, through a 64-bit word.
func (painter) walking(to []byte) []byte {
	for bit := range 64 {
		to = binary.LittleEndian.AppendUint64(to, 1<<bit)
		to = binary.LittleEndian.AppendUint64(to, ^uint64(1<<bit))
	}
	return to
}

func (painter) zeros(to []byte) []byte { return append(to, make([]byte, maxStroke)...) }

func (painter) ones(to []byte) []byte { return binary.LittleEndian.AppendUint64(to, 1<<64-1) }
