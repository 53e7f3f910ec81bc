package http

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"mime"
	"net/http"
	"slices"
	"strings"

	"wireproof/internal/event"
	"wireproof/internal/link/transport"
	"wireproof/internal/settings"
	"wireproof/receiver/evidence"
	"wireproof/run/core"
)

// This file decides what a response means. Only a 200, or a 206 that was asked for, can be damage.

// errDamaged is a request that has no result because of damage, which has been reported.
var errDamaged = errors.New("the request or its answer was damaged")

// declined is a receiver's answer that it did not serve the request.
type declined struct{ *answer }

func (*declined) Error() string { return "the receiver declined the request" }

func isDeclined(err error) bool {
	_, is := errors.AsType[*declined](err)
	return is
}

// refused is a response whose status is an error.
type refused struct {
	error
	status int
}

func (r *refused) Unwrap() error { return r.error }

// concerns says whether a healthy path may answer so to a kind of request, and yet pass others.
func (r *refused) concerns(k *kind) bool {
	switch r.status {
	case http.StatusLengthRequired:
		return k.name == settings.RequestChunked
	case http.StatusBadRequest, http.StatusForbidden, http.StatusMethodNotAllowed, http.StatusNotAcceptable,
		http.StatusRequestTimeout, http.StatusUnsupportedMediaType, http.StatusRequestedRangeNotSatisfiable,
		http.StatusUnprocessableEntity, http.StatusNotImplemented:
		return !k.bulk
	}
	return false
}

// arrival is what the path made of a request of frames.
type arrival struct {
	// part is all that the body holds of its stream, or nil.
	part *part
	// partial says that it is a range, cached that a cache had it, and coded that it came compressed.
	partial, cached, coded bool
	// kept says that its connection had been used before, and together that others were using it too.
	kept, together bool
}

// arrivalOf fails for a body that is not the one that was asked for, and says so.
func arrivalOf(f *frames, response *http.Response) (a arrival, err error) {
	if f.head {
		// That of the body which a GET would have had.
		response.Header.Del("Content-Encoding")
		return arrival{part: f.wanted}, nil
	}
	a.part, a.partial = f.Part, response.StatusCode == http.StatusPartialContent
	a.coded = slices.Contains(codings[:], strings.ToLower(response.Header.Get("Content-Encoding")))
	if a.partial && a.coded {
		return a, &refused{lost(http.MethodGet, "got a range of a compressed body"), http.StatusNotAcceptable}
	} else if a.partial {
		a.part, err = answeredPart(response, *f.wanted)
	}
	_, parameters, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	if charset := parameters["charset"]; f.Direction == event.Reverse && f.Wrapper == plainText.name &&
		charset != "" && !strings.EqualFold(strings.ReplaceAll(charset, "-", ""), "utf8") {
		err = &refused{lost(http.MethodGet, "had its text put into another character set"), http.StatusNotAcceptable}
	}
	return a, err
}

// incoming is a response whose body is to be verified.
type incoming struct {
	// ours is the answer to the request, and other that to another. Both are nil without a good signature.
	ours, other *answer
	body        *decoded
	watch       *watch
	arrival
}

// readHeader fails for a response whose body is not to be verified.
func (c *client) readHeader(r *request, response *http.Response, w *watch) (in incoming, err error) {
	signed, method := response.Header.Get(answerHeader), response.Request.Method
	in.other, _ = unseal[answer](c.token, answerHeader, signed)
	if a := in.other; a != nil && a.Run == r.Run && (a.Number == r.Number || a.Name == r.name(c.token)) {
		in.ours, in.other = in.other, nil
	}
	c.backends.spoke(response.Proto)
	ranged := r.Frames != nil && r.Frames.byteRange != ""
	switch refusal := refusals[response.Header.Get(refusalHeader)]; {
	case in.ours != nil && (in.ours.Ticket != "" || in.ours.Spent):
		return in, &declined{in.ours}
	case errors.Is(refusal, errHeaderDamaged):
		return in, transport.Mark(fmt.Errorf("%s: %w", c.site, refusal), transport.ErrUnreachable)
	case refusal != nil:
		return in, fmt.Errorf("%s: %w", c.site, refusal)
	case response.StatusCode != http.StatusOK && (!ranged || response.StatusCode != http.StatusPartialContent):
		return in, &refused{lost(method, answeredWith(response.StatusCode)), response.StatusCode}
	case signed == "":
		// A login or a maintenance page, of whatever type, is a proxy at work.
		return in, lost(method, "got a 200 with no "+answerHeader+" header: something other than a receiver answered, "+
			"or a proxy removes it")
	case in.ours == nil && in.other == nil && !c.backends.anyOpen():
		return in, lost(method, answerUnsigned)
	case in.ours != nil && in.ours.Stop:
		c.Note(core.Interrupted(in.ours.Node))
		c.Stop()
	}
	if r.Frames != nil {
		if in.arrival, err = arrivalOf(r.Frames, response); err != nil {
			return in, err
		}
		in.cached = in.ours != nil && in.ours.Number != r.Number
	}
	in.watch = w
	in.body, err = w.download(response)
	return in, err
}

// replyDigest is empty unless the request's own answer vouches for the body.
func (in incoming) replyDigest() *digest {
	if in.ours == nil || in.ours.Reply == nil {
		return &digest{}
	}
	return in.ours.Reply
}

// unanswered is the error of a response with a good body, and no answer of its own.
func (in incoming) unanswered(method string) error {
	if in.other != nil {
		return lost(method, "got the header of another request's answer")
	}
	return lost(method, answerUnsigned)
}

// explain adds what the header shows to a fault in the body.
func (in incoming) explain(fault *evidence.Fault) {
	if in.cached {
		fault.Mismatch.Notes = append(fault.Mismatch.Notes, fmt.Sprintf(
			"A cache answered, with its copy of the answer to request %d.", in.ours.Number))
	}
	if in.other != nil {
		fault.Mismatch.Notes = append(fault.Mismatch.Notes, fmt.Sprintf(
			"The answer was that of request %d of run %s: a proxy or a cache mixed them up.",
			in.other.Number, in.other.Run))
	}
}

// replied is a POST's outcome.
type replied struct {
	*reply
	backend *backend
	watch   *watch
	arrival
}

// post sends frames or a note, and takes in the faults that the receiver found.
func (c *client) post(ctx context.Context, sc *siteConn, m message) (got replied, err error) {
	err = sc.exchange(ctx, m, func(in incoming) error {
		raw, err := in.replyDigest().read(in.body)
		if in.body.broken != nil {
			c.reportReply(c.backends.of(in.ours), m.request, in.body.fault())
			return errDamaged
		} else if err != nil {
			return lost(http.MethodPost, ending(err))
		}
		got.backend, got.watch, got.arrival = c.backends.of(in.ours), in.watch, in.arrival
		got.reply, err = c.readReply(m.request, in, raw)
		if err != nil && !errors.Is(err, errDamaged) {
			// Even if the request is sent again, HTTP passed this on as whole.
			c.Doubt(err.Error())
		}
		return err
	})
	if err != nil {
		return got, err
	}
	for _, packed := range got.Faults {
		if packed != nil {
			c.adopt(got.backend, packed)
		}
	}
	return got, nil
}

func (c *client) readReply(r *request, in incoming, body []byte) (*reply, error) {
	sum := in.replyDigest()
	told, fault := decode[reply](body, sum)
	if sum.Length == 0 {
		own := fmt.Appendf(nil, `{"Number":%d`, r.Number)
		rest, isOwn := bytes.CutPrefix(body, own)
		if bytes.HasPrefix(own, body) || isOwn && in.other == nil && (rest[0] == ',' || rest[0] == '}') {
			return nil, in.unanswered(http.MethodPost)
		}
		fault = messageFault(nil, body)
	}
	if fault != nil {
		in.explain(fault)
		c.reportReply(c.backends.of(in.ours), r, fault)
	}
	switch {
	case told != nil:
		return told, nil
	case fault != nil:
		return nil, errDamaged
	default:
		return nil, lost(http.MethodPost, answerCut)
	}
}

// Endings of a request that has no result.
const (
	answerUnsigned = "got a 200 whose Wireproof-Answer header was changed"
	answerCut      = "got only part of its answer"
)

// answeredWith is the ending of a request that got another status than 200.
func answeredWith(status int) string {
	text := strings.TrimSpace(fmt.Sprintf("was answered %d %s", status, http.StatusText(status)))
	if status == http.StatusRequestEntityTooLarge {
		text += "; --max-body SIZE keeps bodies within a proxy's limit"
	}
	return text
}
