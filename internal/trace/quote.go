package trace

import "bytes"

// leastQuote is the least payload that is compared. Routers that quote little may
// pad it to 128 bytes and append MPLS labels, which would look like damage.
const leastQuote = 256

// compareQuote compares a router's quote with the payload that was sent. A quote of TCP
// begins with the TCP header, and one of UDP with the payload.
func compareQuote(sent, quoted []byte, udp bool) Quote {
	const dataOffset = 12
	if !udp && len(quoted) > dataOffset {
		quoted = quoted[min(len(quoted), 4*int(quoted[dataOffset]>>4)):]
	}
	switch shared := min(len(sent), len(quoted)); {
	case shared < leastQuote:
		return Unquoted
	case bytes.Equal(sent[:shared], quoted[:shared]):
		return Intact
	default:
		return Damaged
	}
}
