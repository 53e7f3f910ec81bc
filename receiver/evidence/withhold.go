package evidence

import (
	"encoding/binary"

	"wireproof/internal/event"
	"wireproof/internal/secret"
)

// Withhold masks the secrets that arrived among a fault's bytes. Call it before Submit, since
// the diagnosis quotes the halves.
func (f *Fault) Withhold(secrets secret.Values) {
	m, own := &f.Mismatch, f.Original
	var inOriginal, inChanged bool
	if m.Original == event.BasisUnconfirmed {
		own = nil
		f.Original, inOriginal = secrets.Mask(f.Original, nil)
	}
	f.Changed, inChanged = secrets.Mask(f.Changed, own)
	if inOriginal || inChanged {
		checksum, _ := secrets.Mask(binary.LittleEndian.AppendUint64(nil, uint64(m.ChecksumRead)), nil)
		m.ChecksumRead = event.Hex64(binary.LittleEndian.Uint64(checksum))
		m.Notes = append(m.Notes, "The bytes that arrived held the value of a --header. Asterisks stand in its place.")
	}
}
