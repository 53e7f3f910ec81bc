//go:build lab

package lab

import (
	"fmt"
	"strings"
	"testing"

	"wireproof/internal/event"
)

// webSite is receivers behind Debian's nginx and HAProxy, which keep their default limits. All are on one host.
type webSite struct {
	*Host
	// trust is the flag that trusts the site's certificate.
	trust     string
	receivers map[string]*Process
}

const nginxURL = "http://127.0.0.1:8080"

const webNginx = `http {
	upstream three { server 127.0.0.1:9001; server 127.0.0.1:9002; server 127.0.0.1:9003; }
	upstream mixed { server 127.0.0.1:9001; server 127.0.0.1:9002; server 127.0.0.1:9013; }
	upstream failing { server 127.0.0.1:9 max_fails=0; server 127.0.0.1:9001; }
	server {
		listen 127.0.0.1:8080;
		listen 127.0.0.1:8443 ssl http2;
		ssl_certificate %[1]s;
		ssl_certificate_key %[1]s;
		location / { proxy_pass http://127.0.0.1:9001; }
		location /stripped/ { proxy_pass http://127.0.0.1:9001/; }
		location /three/ { proxy_pass http://three; }
		location /mixed/ { proxy_pass http://mixed; }
		location /failing/ { proxy_pass http://failing; }
		location /gzip/ { proxy_pass http://127.0.0.1:9001; gzip on; gzip_types *; }
		location /small/ { proxy_pass http://127.0.0.1:9001; client_max_body_size 64k; }
		location /unbuffered/ {
			proxy_pass http://127.0.0.1:9001; proxy_http_version 1.1; proxy_buffering off; proxy_request_buffering off;
		}
		location /private/ {
			if ($http_x_key != "open sesame") { return 401; }
			proxy_pass http://127.0.0.1:9001;
		}
	}
}`

const webHAProxy = `
listen balanced
	mode http
	bind 127.0.0.1:8180
	bind 127.0.0.1:8543 ssl crt %s alpn h2,http/1.1
	balance roundrobin
	option httpchk GET /healthz
	server one 127.0.0.1:9001 check inter 200ms
	server two 127.0.0.1:9002 check inter 200ms proto h2
	server proxied 127.0.0.1:9004 check inter 200ms send-proxy-v2
	timeout check 30s
listen by-connection
	mode tcp
	bind 127.0.0.1:8181
	balance roundrobin
	server one 127.0.0.1:9001
	server two 127.0.0.1:9002`

func newWebSite(l *Lab) webSite {
	h := l.Host("dialler")
	authority, certificate := h.Certificate()
	site := webSite{h, "--cacert " + authority, map[string]*Process{}}
	for name, flags := range map[string]string{
		"one": ":9001", "two": ":9002", "bad": ":9003", "proxied": ":9004 --proxy-protocol",
	} {
		site.receivers[name] = h.Receive("--name", name, "--listen 127.0.0.1"+flags)
	}
	// Each request of nginx's has a connection of its own, so this lies in the body of every large one.
	h.Inject("127.0.0.1:9003 --listen 127.0.0.1:9013 --kind bitflip --offset 100000")
	h.Nginx(8080, fmt.Sprintf(webNginx, certificate))
	h.HAProxy(8180, fmt.Sprintf(webHAProxy, certificate))
	return site
}

func (s webSite) send(url string, flags ...string) *Process {
	if strings.HasPrefix(url, "https:") {
		flags = append(flags, s.trust)
	}
	return s.Wireproof("send", url, line(flags))
}

// wantReceiversAgree wants so many receivers to have had the run, and to call it intact.
func (s webSite) wantReceiversAgree(count int) {
	s.lab.Helper()
	var summaries []*event.Summary
	s.lab.Await("the receivers' summaries", func() bool {
		summaries = nil
		for _, receiver := range s.receivers {
			summaries = append(summaries, Events[*event.Summary](receiver)...)
		}
		return len(summaries) >= count
	})
	for _, summary := range summaries {
		if summary.Verdict != event.Intact {
			s.lab.Fatalf("a receiver disagrees: %+v", summary)
		}
	}
}

func TestHTTPIsIntactThroughProxies(t *testing.T) {
	const hostHeader = "--header 'Host: site.test'"
	type path struct {
		receivers            int
		protocol, url, flags string
	}
	Table(t, map[string]path{
		"nginx":                 {1, "HTTP/1.1", nginxURL, ""},
		"nginx strips a prefix": {1, "HTTP/1.1", nginxURL + "/stripped", "--shape all --mirror"},
		"nginx unbuffered":      {1, "HTTP/1.1", nginxURL + "/unbuffered", "--shape sizes"},
		"nginx with gzip":       {1, "HTTP/1.1", nginxURL + "/gzip", ""},
		"nginx retries":         {1, "HTTP/1.1", nginxURL + "/failing", ""},
		"nginx balances":        {3, "HTTP/1.1", nginxURL + "/three", ""},
		"nginx h2":              {1, "HTTP/2", "https://127.0.0.1:8443/kept/prefix", ""},
		"nginx https":           {3, "HTTP/1.1", "https://127.0.0.1:8443/three", "--http 1.1 " + hostHeader},
		"HAProxy":               {3, "HTTP/1.1", "http://127.0.0.1:8180", ""},
		"HAProxy h2c":           {3, "HTTP/2", "http://127.0.0.1:8180", "--http 2 --shape sizes"},
		"HAProxy h2":            {3, "HTTP/2", "https://127.0.0.1:8543", "--shape all"},
		"HAProxy by connection": {2, "HTTP/1.1", "http://127.0.0.1:8181", ""},
	}, func(l *Lab, c path) {
		site := newWebSite(l)
		p := site.send(c.url, "-P 3 --bidir -n 48M", c.flags).Exits(0)
		s := p.Summary()
		p.Want(s.BytesVerified == 48<<20, len(s.Hosts) == c.receivers+1, s.Via == c.url,
			Mentions(s.Notes, "over "+c.protocol+","))
		site.wantReceiversAgree(c.receivers)
	})
}

// nginx ends a connection after 1,000 requests.
func TestHTTPOutlastsItsConnections(t *testing.T) {
	site := newWebSite(New(t))
	for _, url := range []string{nginxURL, "https://127.0.0.1:8443"} {
		site.send(url, "-P 1 -n 2M --max-body 1K").Exits(0)
	}
	site.wantReceiversAgree(2)
}

func TestHTTPNamesTheBadBackendOfThree(t *testing.T) {
	site := newWebSite(New(t))
	p := site.send(nginxURL+"/mixed", "-P 3 -n 90M --bidir=false --shape saturate --on-mismatch continue",
		"--requests plain,chunked").Exits(1)
	s, m := p.Summary(), First[*event.Mismatch](p)
	p.Want(len(s.Suspects) == 1 && strings.HasSuffix(Suspects(s)[0], ">bad"), VerdictsOf(s).Intact >= 2,
		Mentions(s.Notes, "too often for chance"))
	p.Want(m.Receiver.Name == "bad", firstKind(m.Diagnosis) == event.Bitflip, m.Dump != nil)

	p = site.Wireproof("triage", nginxURL+"/mixed", "-P 3 -t 0.5 --budget 20 --only reverse,splice").Exits(1)
	p.Want(First[*event.Triage](p).Conclusion != "")
}

func TestHTTPRefusals(t *testing.T) {
	site := newWebSite(New(t))
	if answer := site.Sh("curl -fsS", nginxURL+"/stripped/healthz"); answer != "ok" {
		t.Errorf("/healthz says %q", answer)
	}

	p := site.send(nginxURL+"/small", "-P 2 -n 8M").Exits(3)
	p.Want(len(p.Summary().Reasons) > 0 && strings.Contains(p.Summary().Reasons[0], "413"))
	site.send(nginxURL+"/small", "-P 2 -n 8M --max-body 64K").Exits(0)

	wantError(site.send(nginxURL+"/private", "-n 1M"), "401")
	p = site.send(nginxURL+"/private", "-n 1M --header 'X-Key: open sesame'").Exits(0)
	p.Want(!strings.Contains(p.Output()+site.receivers["one"].Output(), "sesame"))
}

func TestHTTPKilledBackendIsIncomplete(t *testing.T) {
	l := New(t)
	site := newWebSite(l)
	p := site.send(nginxURL, "-R -P 4 -t 30 -i 0.2 -b 200M")
	First[*event.Interval](site.receivers["one"])
	l.Must(site.receivers["one"].Process.Kill())
	p.Exits(3)
}
