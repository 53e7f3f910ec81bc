package event

// Datagrams counts what became of a run's datagrams.
type Datagrams struct {
	Sent int64 `json:"sent"`
	// Received counts each datagram once. Damaged and Reordered are part of it.
	Received   int64 `json:"received"`
	Damaged    int64 `json:"damaged"`
	Reordered  int64 `json:"reordered"`
	Lost       int64 `json:"lost"`
	Duplicates int64 `json:"duplicates"`
}

// Plus adds two counts, either of which may be nil, and changes neither.
func (d *Datagrams) Plus(other *Datagrams) *Datagrams {
	switch {
	case d == nil:
		return other
	case other == nil:
		return d
	}
	return &Datagrams{
		Sent:       d.Sent + other.Sent,
		Received:   d.Received + other.Received,
		Damaged:    d.Damaged + other.Damaged,
		Reordered:  d.Reordered + other.Reordered,
		Lost:       d.Lost + other.Lost,
		Duplicates: d.Duplicates + other.Duplicates,
	}
}
