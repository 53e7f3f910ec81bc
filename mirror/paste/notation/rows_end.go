package notation

import "fmt"

func (d *rowReader) endPiece() {
	piece := Piece{Start: d.Start, Data: d.Bytes()}
	if d.Starred {
		piece.Repeats = d.Data[len(d.Data)-d.last:]
	}
	d.half.Pieces = append(d.half.Pieces, piece)
	d.Collector = Collector{Data: d.Data[len(d.Data):], width: d.rowLayout.width}
}

func (d *rowReader) finish() Half {
	d.half.End = d.end()
	d.endPiece()
	h := d.half
	start := h.Pieces[0].Start
	ofFile := !d.first.marked && len(d.first.Digits) < 12 && d.format != Rows && d.format != WordsLE &&
		d.format != WordsBE
	h.HasOffsets = !d.noOffsets && !d.hashed && (ofFile || start < lowestAddress)
	if !h.HasOffsets && start > 0 {
		for i := range h.Pieces {
			h.Pieces[i].Start -= start
		}
		h.Notes = append(h.Notes, hasAddresses(d.first.Digits))
	}
	if d.hashed {
		h.Notes = append(h.Notes, hashedAddresses)
	}
	if d.disagreement > 0 {
		h.Notes = append(h.Notes, columnDisagrees(d.disagreement))
	}
	return h
}

// end says whether the dump shows where its bytes end. A short last row does.
func (d *rowReader) end() End {
	padded := (d.reversed || d.radix != 16) && d.size > 1 && !d.hasText && !d.first.colon
	switch {
	case d.omitted || d.Starred || d.cutRow != nil:
		return Open
	case d.closed:
		return Marked
	case padded && d.last > 0 && (d.Short() || d.last%16 != 0):
		kept := withoutFilling(d.Data, d.size)
		d.Data, d.End = kept, d.End-int64(len(d.Data)-len(kept))
		return Open
	case (d.format == OD || d.format == Hexdump) && !d.hasText && !d.rowEnded:
		return Open
	case d.format == XXD || d.noOffsets:
		return Unmarked
	case d.Short() || d.rows == 1 && d.last%16 != 0:
		return Unmarked
	}
	return Open
}

// withoutFilling drops the zeros that end the last word. Without a final offset, they may be od's filling.
func withoutFilling(data []byte, wordSize int) []byte {
	for n := 1; n < wordSize && data[len(data)-1] == 0; n++ {
		data = data[:len(data)-1]
	}
	return data
}

// hashedAddresses is a clause about a dump, to follow its name.
const hashedAddresses = "has hashed addresses, so its rows are taken to follow one another"

// hasAddresses is another such clause, given the first address in hex.
func hasAddresses(first []byte) string {
	return fmt.Sprintf("has addresses, and offsets count from the first, 0x%s", first)
}

// columnDisagrees is another, for a row whose column of text does not match its values.
func columnDisagrees(line int) string {
	return fmt.Sprintf("has text on line %d that does not match the values, which were used", line)
}
