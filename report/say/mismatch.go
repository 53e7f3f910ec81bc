package say

import "wireproof/internal/event"

// DamagePlace describes p in a clause that follows "the bytes changed".
func DamagePlace(p event.DamagePlace) string {
	switch p {
	case event.InSender:
		return "in the sending host, before they reached its NIC"
	case event.OnPath:
		return "on the path, which includes both hosts' NICs"
	case event.InReceiver:
		return "in the receiving host, after they left its NIC"
	}
	return ""
}

// Part describes p in a clause.
func Part(p event.Part) string {
	switch p {
	case event.PartPayload:
		return "the payload changed"
	case event.PartFirstHalf:
		return "the first half changed"
	case event.PartSecondHalf:
		return "the second half changed"
	case event.PartBothHalves:
		return "both halves changed"
	case event.PartChecksum:
		return "only the checksum changed"
	case event.PartHeader:
		return "only the header changed"
	default:
		return "the damage reaches across a frame's header"
	}
}

// Basis describes b in a clause that follows "the original is".
func Basis(b event.Basis) string {
	switch b {
	case event.BasisFirstHalf:
		return "the first half, which matches the checksum"
	case event.BasisSecondHalf:
		return "the second half, which matches the checksum"
	case event.BasisSeed:
		return "rebuilt from the seed, and matches the checksum"
	case event.BasisFile:
		return "read from the payload file, and matches the checksum"
	default:
		return "unconfirmed: no checksum that arrived vouches for it"
	}
}
