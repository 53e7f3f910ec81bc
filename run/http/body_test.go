package http

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"mime/multipart"
	"testing"
	"testing/iotest"
	"unicode/utf8"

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
	upload := newUpload(stream, r.Frames.size(stream.Format), 0, func(bool) {})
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
		v := e.verify(t.Context(), r, nil, &decoded{raw: bytes.NewReader(body)}, never)
		if v.Counts.Verified.Total() != r.Frames.Bytes || v.Cut != nil {
			rt.Fatalf("a whole body gave %+v", v)
		}
		part := body[:rapid.IntRange(0, len(body)-1).Draw(rt, "end")]
		if v := e.verify(t.Context(), r, nil, &decoded{raw: bytes.NewReader(part)}, never); v.Cut == nil {
			rt.Fatalf("a short body gave %+v", v)
		}
		broken := io.MultiReader(bytes.NewReader(part), iotest.ErrReader(io.ErrUnexpectedEOF))
		if v := e.verify(t.Context(), r, nil, &decoded{raw: broken}, never); v.Cut != nil || v.Lost == "" {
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
		v := e.verify(t.Context(), r, nil, &decoded{raw: bytes.NewReader(body)}, func(*evidence.Fault) { found++ })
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
	for number, c := range map[uint64]struct {
		share float32
		want  int
	}{3: {1, maxUses}, 4: {1.0 / 16, 16 * maxUses}, 5: {0, maxSlices * maxUses}} {
		for use := 1; use <= c.want+1; use++ {
			if first, spent := seen.use(number, c.share); first != (use == 1) || spent != (use > c.want) {
				t.Fatalf("use %d of a share of %v: first %v, spent %v", use, c.share, first, spent)
			}
		}
	}
	seen.use(6+uint64(len(seen)), 1)
	if _, spent := seen.use(6, 1); !spent {
		t.Error("a request too old to be counted is served")
	}
}

func TestAPartIsVerifiedByItself(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		e, r, body := uploadOf(rt)
		from := rapid.IntRange(0, len(body)-1).Draw(rt, "from")
		to := rapid.IntRange(from+1, len(body)).Draw(rt, "to")
		only, sent := &part{int64(from), int64(to)}, body[from:to]
		stream, _ := e.Sending(r.Frames.Plan, e.formatOf(r))
		if !bytes.Equal(r.Frames.content(stream, only), sent) {
			rt.Fatal("the part differs from the whole")
		}
		var found []*evidence.Fault
		verify := func(arrived []byte) *verified {
			return e.verify(t.Context(), r, only, &decoded{raw: bytes.NewReader(arrived)},
				func(f *evidence.Fault) { found = append(found, f.Clone()) })
		}
		if v := verify(sent); v.isDamaged() || v.Counts.Verified.Total() > int64(len(sent)) {
			rt.Fatalf("a clean part gave %+v", v)
		}
		at := rapid.IntRange(0, len(sent)-1).Draw(rt, "at")
		if v := verify(sent[:at]); v.Cut == nil || found != nil || v.Counts.Verified.Total() > 0 {
			rt.Fatalf("a short part gave %+v", v)
		}
		changed := bytes.Clone(sent)
		changed[at] ^= 4
		if verify(changed); len(found) != 1 {
			rt.Fatalf("a changed part gave %d faults", len(found))
		}
		f := found[0]
		begin := int(f.Mismatch.StreamOffset-r.Frames.First.Offset) - from
		if begin < 0 || begin > at || !bytes.HasPrefix(sent[begin:], f.Original) ||
			!bytes.HasPrefix(changed[begin:], f.Changed) || bytes.Equal(f.Original, f.Changed) {
			rt.Fatalf("the halves are not what travelled: %+v", f.Mismatch)
		}
		if !verify(append(bytes.Clone(sent), 7)).isDamaged() {
			rt.Fatal("a byte too many was missed")
		}
	})
}

func TestAWrappedBodyIsValidAndShowsEveryChange(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		e, r, frames := uploadOf(rt)
		w := rapid.SampledFrom(wrappers[:]).Draw(rt, "wrapper")
		r.Frames.Wrapper = w.name
		body := w.wrap(frames)
		_, err := multipart.NewReader(bytes.NewReader(body), boundary).ReadForm(1 << 20)
		if !map[string]bool{"text": utf8.Valid(body), "JSON": json.Valid(body), "multipart": err == nil}[w.name] {
			rt.Fatal("the body is not valid")
		}
		verify := func(arrived []byte) *verified {
			return e.verify(t.Context(), r, nil, &decoded{raw: bytes.NewReader(arrived)}, func(*evidence.Fault) {})
		}
		if v := verify(body); v.isDamaged() || v.Lost != "" || v.Counts.Verified.Total() != r.Frames.Bytes {
			rt.Fatalf("a clean body gave %+v", v)
		}
		at := rapid.IntRange(0, len(body)-1).Draw(rt, "at")
		if v := verify(body[:at]); v.Counts.Mismatches() > 0 || v.Cut == nil && v.Lost == "" {
			rt.Fatalf("a short body gave %+v", v)
		}
		body[at] ^= 1 << rapid.IntRange(0, 7).Draw(rt, "bit")
		if v := verify(body); !v.isDamaged() && v.Lost == "" {
			rt.Fatalf("a changed body gave %+v", v)
		}
	})
}

func TestACompressedBodyThatEndsEarlyIsNeverCertainDamage(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		e, r, frames := uploadOf(rt)
		coding := rapid.SampledFrom(codings[:]).Draw(rt, "coding")
		r.Frames.Wrapper = plainText.name
		body := compress(coding, plainText.wrap(frames))
		verify := func(arrived io.Reader) *verified {
			return e.verify(t.Context(), r, nil, &decoded{coding: coding, raw: arrived},
				func(f *evidence.Fault) { rt.Fatalf("a false alarm: %+v", f.Mismatch) })
		}
		if v := verify(bytes.NewReader(body)); v.Counts.Verified.Total() != r.Frames.Bytes || v.Lost != "" {
			rt.Fatalf("a whole body gave %+v", v)
		}
		end := rapid.IntRange(0, len(body)-1).Draw(rt, "end")
		if rapid.Bool().Draw(rt, "from the end") {
			end = len(body) - 1 - end
		}
		if v := verify(bytes.NewReader(body[:end])); v.Cut == nil && v.Lost == "" {
			rt.Fatalf("a short body gave %+v", v)
		}
		if v := verify(io.MultiReader(bytes.NewReader(body[:end]), iotest.ErrReader(io.ErrClosedPipe))); v.Cut != nil {
			rt.Fatalf("a broken body gave %+v", v)
		}
	})
}
