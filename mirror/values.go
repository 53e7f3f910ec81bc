package mirror

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"wireproof/internal/event"
	"wireproof/internal/hint"
)

const (
	maxPrecision = 18
	// examplesPerSort bounds the values listed as out of range, and those listed as silent.
	examplesPerSort = 10
)

// ValueType is how an application reads the bytes.
type ValueType struct {
	name   string
	size   int
	format func(raw uint64) string
	allows func(raw uint64) bool
}

// ParseValueType reads int32, int64, float64 or decimal(P,S).
func ParseValueType(text string) (ValueType, error) {
	name := strings.ToLower(strings.Join(strings.Fields(text), ""))
	anything := func(uint64) bool { return true }
	switch name {
	case "int32":
		return ValueType{name, 4, func(raw uint64) string { return strconv.Itoa(int(int32(raw))) }, anything}, nil
	case "int64":
		return ValueType{name, 8, func(raw uint64) string { return strconv.FormatInt(int64(raw), 10) }, anything}, nil
	case "float64":
		format := func(raw uint64) string { return strconv.FormatFloat(math.Float64frombits(raw), 'g', -1, 64) }
		finite := func(raw uint64) bool { return math.Abs(math.Float64frombits(raw)) <= math.MaxFloat64 }
		return ValueType{name, 8, format, finite}, nil
	}
	found := regexp.MustCompile(`^decimal\((\d{1,4})(?:,(\d{1,4}))?\)$`).FindStringSubmatch(name)
	if found == nil {
		return ValueType{}, hint.With(fmt.Errorf("unknown type %q", text),
			"the types are 'decimal(P,S)', int32, int64 and float64")
	}
	precision, _ := strconv.Atoi(found[1])
	scale, _ := strconv.Atoi(found[2])
	if precision < 1 || precision > maxPrecision || scale > precision {
		return ValueType{}, fmt.Errorf("%s: the precision must be from 1 to %d, which fits 64 bits, "+
			"and the scale at most the precision", name, maxPrecision)
	}
	return decimalType(precision, scale), nil
}

// decimalType is a 64-bit integer that counts in units of 10^-scale.
func decimalType(precision, scale int) ValueType {
	bound := int64(1)
	for range precision {
		bound *= 10
	}
	format := func(raw uint64) string {
		sign := ""
		if int64(raw) < 0 {
			sign, raw = "-", -raw
		}
		digits := fmt.Sprintf("%0*d", scale+1, raw)
		point := len(digits) - scale
		return sign + strings.TrimSuffix(digits[:point]+"."+digits[point:], ".")
	}
	allows := func(raw uint64) bool { return -bound < int64(raw) && int64(raw) < bound }
	return ValueType{fmt.Sprintf("decimal(%d,%d)", precision, scale), 8, format, allows}
}

// Column says how values lie in the halves.
type Column struct {
	Type ValueType
	// Offset is where the first value lies: as a pasted dump numbers its bytes,
	// or, if it is below their first offset, counted from the first byte.
	Offset    int64
	BigEndian bool
}

func (c Column) at(data []byte) uint64 {
	var raw [8]byte
	if c.BigEndian {
		copy(raw[8-c.Type.size:], data)
		return binary.BigEndian.Uint64(raw[:])
	}
	copy(raw[:c.Type.size], data)
	return binary.LittleEndian.Uint64(raw[:])
}

// Values compares the halves by position, as an application that knows nothing of the damage does.
func (h Halves) Values(c Column) (*event.Values, error) {
	if slices.ContainsFunc(h.Gaps, func(g Gap) bool { return !g.IsWhole() || g.Filler%c.Type.size != 0 }) {
		return nil, errors.New("the paste does not show whole values")
	}
	first, size := c.Offset, c.Type.size
	if first >= h.Start {
		first -= h.Start
	}
	if first > 0 && first+int64(size) > int64(h.size(original)) {
		return nil, fmt.Errorf("no %s fits at offset %d: the original has %d bytes",
			c.Type.name, c.Offset, h.size(original))
	}
	was, is := h.buffer(original).From(int(first)), h.buffer(changed).From(min(int(first), h.size(changed)))
	surplus := int64(is.Len()/size - was.Len()/size)
	v := &event.Values{Type: c.Type.name, Missing: max(0, -surplus), Extra: max(0, surplus)}
	for at, end := 0, min(was.Len(), is.Len())/size*size; at < end; at += size {
		before, after := c.at(was.Slice(at, at+size).Bytes()), c.at(is.Slice(at, at+size).Bytes())
		if before == after {
			at += was.Slice(at, end).CommonPrefix(is.From(at))/size*size - size
			continue
		}
		count, outOfRange := &v.Silent, !c.Type.allows(after)
		if outOfRange {
			count = &v.OutOfRange
		}
		*count++
		if *count <= examplesPerSort {
			v.Examples = append(v.Examples, event.Value{
				Offset: h.Start + first + int64(at), OutOfRange: outOfRange,
				Old: c.Type.format(before), New: c.Type.format(after),
			})
		}
	}
	v.Changed = v.OutOfRange + v.Silent
	return v, nil
}
