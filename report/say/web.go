package say

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/phrase"
)

// BadRecord is the finding of a TLS record that failed its check.
func BadRecord(direction event.Direction, cause string) string {
	if direction == event.Forward {
		return "a TLS record changed on its way to the TLS server, which answered " + `"` + cause + `"`
	}
	return "a TLS record changed on its way from the TLS server (" + cause + ")"
}

// Notes on a summary.
const (
	TryPlainTCP = "TLS found damage between the dialler and the TLS server, or inside one of them, and does not " +
		"show which bytes changed. To see its shape, run plain TCP over the same path: " +
		"'wireproof send HOST:PORT', to a receiver on or beside that server."
	AnswersDamaged = "More of wireproof's own messages were damaged. Only the first counts as a mismatch."
)

// Endings of a request, for RequestLost.
const (
	AnswerUnsigned = "got a 200 whose Wireproof-Answer header was missing or changed"
	AnswerIsPage   = "got a web page under a 200, from something other than a receiver"
	AnswerMixedUp  = "got the header of another request's answer"
	AnswerCut      = "got only part of its answer"
	BodyCut        = "had its body ended early, which a lost peer or a proxy's time-out can explain"
	NeverAdmitted  = "never reached a receiver that had the run open"
)

// NoteDamaged is the reason when one of the dialler's own messages was damaged, and left nothing to compare.
const NoteDamaged = "a message to a receiver was damaged or cut short on its way"

// RequestLost is the reason when a request has no result.
func RequestLost(method, ending string) string { return "a " + method + " request " + ending }

// NoProgress is an ending for RequestLost.
func NoProgress(timeout time.Duration) string { return fmt.Sprintf("made no progress in %v", timeout) }

// Answered is an ending for RequestLost.
func Answered(status int) string {
	text := strings.TrimSpace(fmt.Sprintf("was answered %d %s", status, http.StatusText(status)))
	if status == http.StatusRequestEntityTooLarge {
		text += "; --max-body SIZE keeps bodies within a proxy's limit"
	}
	return text
}

// InRequest notes the request that a mismatch was found in.
func InRequest(number uint64, method string, size, from int64, chunked bool) string {
	length := "a fixed length"
	if chunked {
		length = "no stated length"
	}
	return fmt.Sprintf("This was %s request %d. Its body of %s was sent with %s, and began at stream offset %d.",
		method, number, phrase.Counted(size, "byte"), length, from)
}

// AnswerOfAnother notes a whole answer that went to the wrong request.
func AnswerOfAnother(run string, number uint64) string {
	return fmt.Sprintf("The answer was that of request %d of run %s: a proxy or a cache mixed them up.", number, run)
}

// Requests notes what a run over HTTP was made of.
func Requests(count int64, protocols []string, receivers int) string {
	return fmt.Sprintf("The data travelled in %s over %s, which reached %s.", phrase.Counted(count, "request"),
		strings.Join(protocols, " and "), phrase.Counted(receivers, "receiver"))
}

// OneBackend notes damage that was seen with only one of several receivers.
func OneBackend(node event.Node, shown bool) string {
	if shown {
		return fmt.Sprintf("All damage was in requests that %v served, too often for chance: "+
			"look at that backend, and at the path between it and the proxy.", node)
	}
	return fmt.Sprintf("All damage was in requests that %v served, but there is too little to rule out "+
		"what the backends share, such as the proxy. --on-mismatch continue shows whether it keeps to that one.", node)
}

// SeveralBackends notes damage that was seen with several receivers.
func SeveralBackends(damaged, all int) string {
	return fmt.Sprintf("Requests to %d of %d receivers were damaged. They share the dialler, the proxy and "+
		"the path between those two.", damaged, all)
}

// UnseenDamage notes damage that a receiver found in requests whose answers did not come back.
func UnseenDamage(at event.Node) string {
	return fmt.Sprintf("%v found damage in requests that were retried or lost. Its own log and dumps have that.", at)
}

// NotClosed notes a receiver that the end of the run did not reach.
func NotClosed(at event.Node) string {
	return fmt.Sprintf("%v could not be told that the run had ended, and will record it as incomplete.", at)
}
