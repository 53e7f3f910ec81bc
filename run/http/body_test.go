package http

import (
	"bytes"
	"errors"
	"io"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"

	"wireproof/internal/event"
	"wireproof/internal/frame"
	"wireproof/internal/link/session"
	"wireproof/internal/settings"
	"wireproof/receiver/evidence"
	"wireproof/run/core"
)

// uploadOf returns a request for a drawn test, and its body.
func uploadOf(t *rapid.T) (bodies, *request, []byte) {
	test := settings.Default().Seeded()
	test.Mirror, test.Length = rapid.Bool().Draw(t, "mirror"), settings.Size(rapid.IntRange(1, 5000).Draw(t, "length"))
	e := bodies{Run: core.New(core.End{}, core.Spec{ID: "ab", Test: test}, &core.Local{}, nil, event.Socket{})}
	plan := core.Plan{Direction: event.Forward, ID: frame.StreamID{Connection: 1}, Shape: settings.Saturate}
	r := &request{Run: e.ID, Number: 7, Frames: &frames{Plan: plan}}
	size := rapid.Int64Range(200, 20_000).Draw(t, "size")
	r.Frames.Bytes = payloadFor(size, test.Format())
	r.Frames.First = r.Frames.following(test.Format())
	stream, _ := e.Sending(r.Frames.Plan, e.formatOf(r))
	upload := newUpload(stream, r.Frames.size(stream.Format), func(bool) {})
	defer func() { _ = upload.Close() }()
	body, err := io.ReadAll(upload)
	length := int64(len(body))
	if err != nil || length != r.Frames.size(stream.Format) || length > size || length < size-66 {
		t.Fatalf("a body of %d bytes for a size of %d: %v", length, size, err)
	}
	return e, r, body
}

func TestABodyThatEndsEarlyIsNeverCertainDamage(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		e, r, body := uploadOf(rt)
		never := func(f *evidence.Fault) { rt.Fatalf("a false alarm: %+v", f.Mismatch) }
		v := e.verify(t.Context(), r, &decoded{raw: bytes.NewReader(body)}, never)
		if v.Counts.Verified.Total() != r.Frames.Bytes || v.Cut != nil {
			rt.Fatalf("a whole body gave %+v", v)
		}
		part := body[:rapid.IntRange(0, len(body)-1).Draw(rt, "end")]
		if v := e.verify(t.Context(), r, &decoded{raw: bytes.NewReader(part)}, never); v.Cut == nil {
			rt.Fatalf("a short body gave %+v", v)
		}
		broken := io.MultiReader(bytes.NewReader(part), iotest.ErrReader(io.ErrUnexpectedEOF))
		if v := e.verify(t.Context(), r, &decoded{raw: broken}, never); v.Cut != nil || v.Lost == "" {
			rt.Fatalf("a broken body gave %+v", v)
		}
	})
}

func TestAChangedBodyOrAnothersIsDamage(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		e, r, body := uploadOf(rt)
		if rapid.Bool().Draw(rt, "another's") {
			r.Number++
		} else {
			body[rapid.IntRange(0, len(body)-1).Draw(rt, "at")] ^= 4
		}
		found := 0
		v := e.verify(t.Context(), r, &decoded{raw: bytes.NewReader(body)}, func(*evidence.Fault) { found++ })
		if found == 0 || v.Counts.Damaged.Total() == 0 {
			rt.Fatalf("missed: %+v", v)
		}
	})
}

func TestSealTellsDamageFromAWrongToken(t *testing.T) {
	value := seal("token", requestHeader, &request{Run: "ab", Number: 3})
	if got, err := unseal[request]("token", requestHeader, value); err != nil || got.Number != 3 {
		t.Errorf("%+v, %v", got, err)
	}
	for _, c := range []struct {
		token         session.Token
		header, value string
		want          error
	}{
		{"other", requestHeader, value, session.ErrWrongToken},
		{"token", answerHeader, value, session.ErrWrongToken},
		{"token", requestHeader, value[:60] + value[64:], errHeaderDamaged},
		{"token", requestHeader, "AA", errHeaderDamaged},
		{"token", requestHeader, "", errNoHeader},
	} {
		if _, err := unseal[request](c.token, c.header, c.value); !errors.Is(err, c.want) {
			t.Errorf("%+v gave %v", c, err)
		}
	}
}

func TestARequestIsServedOnlyAFewTimes(t *testing.T) {
	var seen numbers
	for want := uint8(1); want <= maxUses+1; want++ {
		if got := seen.use(5); got != want {
			t.Errorf("use %d counts as %d", want, got)
		}
	}
	if seen.use(6+uint64(len(seen))) != 1 || seen.use(6) <= maxUses {
		t.Error("a request too old to be counted is served")
	}
}
