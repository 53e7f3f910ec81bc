package http

import (
	"context"
	"io"
	"net/http"
)

// message is a request to send. Its body is made anew for each try, and is nil for a download.
type message struct {
	*request
	body func(*watch) (body io.ReadCloser, size int64)
}

func (sc *siteConn) newRequest(ctx context.Context, m message, w *watch) *http.Request {
	c, site := sc.client, sc.client.site
	m.Run, m.Number, m.Withheld = c.ID, c.requests.Add(1), site.withheld
	target, own := *site.url, pathElement+m.Run+"/"+m.name(c.token)
	target.Path += own
	if target.RawPath != "" {
		target.RawPath += own
	}
	r := &http.Request{Method: http.MethodGet, URL: &target, Header: site.header.Clone(), Host: site.header.Get("Host")}
	if m.body != nil {
		r.Method = http.MethodPost
		if r.Body, r.ContentLength = m.body(w); r.ContentLength == 0 {
			r.Body = http.NoBody
		}
		if r.Header["Content-Type"] == nil {
			r.Header.Set("Content-Type", contentType)
		}
	}
	if m.Frames != nil {
		m.Frames.Socket, m.Frames.Opened = sc.socket, sc.opened
		m.Frames.describeIn(r)
	}
	r.Header.Set(requestHeader, seal(c.token, requestHeader, m.request))
	return r.WithContext(ctx)
}

// describeIn gives a request what its kind needs, whatever --header says.
func (f *frames) describeIn(r *http.Request) {
	r.Method = f.method()
	if f.Chunked && r.Body != nil {
		r.ContentLength, r.TransferEncoding = -1, []string{"chunked"}
	}
	if w := wrapperNamed(f.Wrapper); w != nil && r.Body != nil {
		r.Header.Set("Content-Type", w.mediaType)
		r.Header.Add("Cache-Control", noTransform)
	}
	if f.byteRange != "" {
		r.Header.Set("Range", f.byteRange)
	}
	switch {
	case f.accept != "":
		r.Header.Set("Accept-Encoding", f.accept)
	case f.Seekable || f.isEmpty():
		// A range of a compressed body cannot be read by itself.
		r.Header.Set("Accept-Encoding", "identity")
	}
}
