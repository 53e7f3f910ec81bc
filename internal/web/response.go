package web

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"wireproof/internal/evidence"
	"wireproof/internal/hint"
	"wireproof/internal/session"
	"wireproof/internal/transport"
	"wireproof/report/say"
)

// This file decides what a response means. Only a 200 can be damage.

// errDamaged is a request that has no result because of damage, which has been reported.
var errDamaged = errors.New("the request or its answer was damaged")

// declined is a receiver's answer that it did not serve the request.
type declined struct{ *answer }

func (*declined) Error() string { return "the receiver declined the request" }

// heading is what a response's header shows.
type heading struct {
	// ours is the answer to the request, and other that to another. Both are nil without a good signature.
	ours, other *answer
}

// readHeading fails for a response whose body is not to be judged.
func (c *client) readHeading(r *request, response *http.Response) (h heading, err error) {
	signed, method := response.Header.Get(answerHeader), response.Request.Method
	h.other, _ = unseal[answer](c.node.Token, answerHeader, signed)
	if h.other != nil && h.other.Run == r.Run && h.other.Number == r.Number {
		h.ours, h.other = h.other, nil
	}
	c.backends.spoke(response.Proto)
	page := strings.HasPrefix(strings.ToLower(response.Header.Get("Content-Type")), "text/html")
	switch refusal := refusals[response.Header.Get(refusalHeader)]; {
	case h.ours != nil && (h.ours.Ticket != "" || h.ours.Spent):
		return h, &declined{h.ours}
	case refusal != nil:
		return h, c.explainRefusal(refusal)
	case response.StatusCode != http.StatusOK:
		return h, lost(method, say.Answered(response.StatusCode))
	case signed == "" && page:
		// A login or a maintenance page is a proxy at work.
		return h, lost(method, say.AnswerIsPage)
	case h.ours == nil && h.other == nil && !c.backends.anyOpen():
		return h, lost(method, say.AnswerUnsigned)
	case h.ours != nil && h.ours.Stop:
		c.note(say.Interrupted(h.ours.Node))
		c.stop()
	}
	return h, nil
}

func (c *client) explainRefusal(refusal error) error {
	err := fmt.Errorf("%s: %w", c.site, refusal)
	switch {
	case errors.Is(refusal, session.ErrWrongToken):
		return hint.With(err, "give both the same WIREPROOF_TOKEN or --token-file")
	case errors.Is(refusal, session.ErrVersion):
		return hint.With(err, "run the same release at both ends")
	case errors.Is(refusal, errNoHeader):
		return hint.With(err, "have it pass "+requestHeader+" on, and "+answerHeader+" back")
	default:
		return transport.Mark(err, transport.ErrUnreachable)
	}
}

// replyDigest is empty unless the request's own answer vouches for the body.
func (h heading) replyDigest() *digest {
	if h.ours == nil || h.ours.Reply == nil {
		return &digest{}
	}
	return h.ours.Reply
}

// unanswered is the error of a response with a good body, and no answer of its own.
func (h heading) unanswered(method string) error {
	if h.other != nil {
		return lost(method, say.AnswerMixedUp)
	}
	return lost(method, say.AnswerUnsigned)
}

// explain adds what the header shows to a fault in the body.
func (h heading) explain(fault *evidence.Fault) {
	if h.other != nil {
		fault.Mismatch.Notes = append(fault.Mismatch.Notes, say.AnswerOfAnother(h.other.Run, h.other.Number))
	}
}

// replied is a POST's outcome.
type replied struct {
	*reply
	backend *backend
	watch   *watch
}

// post sends frames or a note, and takes in the faults that the receiver found.
func (c *client) post(ctx context.Context, sc *siteConn, m message) (got replied, err error) {
	err = sc.exchange(ctx, m, func(response *http.Response, w *watch) error {
		h, err := c.readHeading(m.request, response)
		if err != nil {
			return err
		}
		body, err := w.download(response)
		if err != nil {
			return err
		}
		raw, err := h.replyDigest().read(body)
		if err != nil {
			return lost(http.MethodPost, ending(err))
		}
		got.backend, got.watch = c.backends.of(h.ours), w
		got.reply, err = c.readReply(m.request, h, raw)
		if err != nil && !errors.Is(err, errDamaged) {
			// Even if the request is sent again, HTTP passed this on as whole.
			c.doubt(err.Error())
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

func (c *client) readReply(r *request, h heading, body []byte) (*reply, error) {
	sum := h.replyDigest()
	told, fault := decode[reply](body, sum)
	if sum.Length == 0 {
		own := fmt.Appendf(nil, `{"Number":%d`, r.Number)
		rest, isOwn := bytes.CutPrefix(body, own)
		if bytes.HasPrefix(own, body) || isOwn && h.other == nil && (rest[0] == ',' || rest[0] == '}') {
			return nil, h.unanswered(http.MethodPost)
		}
		fault = messageFault(nil, body)
	}
	if fault != nil {
		h.explain(fault)
		c.reportReply(c.backends.of(h.ours), r, fault)
	}
	switch {
	case told != nil:
		return told, nil
	case fault != nil:
		return nil, errDamaged
	default:
		return nil, lost(http.MethodPost, say.AnswerCut)
	}
}
