//go:build linux

package lab

import (
	"fmt"
	"strings"
)

// Certificate makes an authority and a site's certificate for 127.0.0.1 and site.test.
// It returns their files; the site's holds its key too.
func (h *Host) Certificate() (authority, site string) {
	h.lab.Helper()
	const request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1"
	dir := h.lab.Dir()
	h.Sh("cd", dir, ";", request, "-subj /CN=authority -keyout ca.key -out ca.pem;",
		request, "-subj /CN=site -CA ca.pem -CAkey ca.key -keyout site.key -out site.crt",
		"-addext subjectAltName=IP:127.0.0.1,DNS:site.test -addext basicConstraints=CA:FALSE;",
		"cat site.crt site.key >site.pem")
	return dir + "/ca.pem", dir + "/site.pem"
}

// Nginx starts nginx with its http or stream block, and waits for a port.
func (h *Host) Nginx(port int, config string) *Process {
	h.lab.Helper()
	ownFiles := "http { access_log off;"
	for _, module := range []string{"client_body", "proxy", "fastcgi", "uwsgi", "scgi"} {
		ownFiles += " " + module + "_temp_path temp;"
	}
	file := h.lab.File("nginx.conf", `load_module /usr/lib/nginx/modules/ngx_stream_module.so;
		daemon off; pid nginx.pid; events { worker_connections 768; }
		`+strings.Replace(config, "http {", ownFiles, 1))
	return h.Serve(port, `nginx -p "$PWD" -e stderr -c`, file)
}

// HAProxy starts HAProxy with its proxies, and waits for a port.
func (h *Host) HAProxy(port int, config string, flags ...string) *Process {
	h.lab.Helper()
	return h.Serve(port, "haproxy -db", line(flags), "-f", h.lab.File("haproxy.cfg", `global
		maxconn 500
		defaults
		timeout connect 5s
		timeout client 50s
		timeout server 50s
		`+config+"\n"))
}

// Relay passes a TCP and UDP port on to an address through sockets of its own, and so writes new checksums.
func (h *Host) Relay(port int, to string) *Process {
	h.lab.Helper()
	return h.Nginx(port, fmt.Sprintf("stream { server { listen %d udp; listen %[1]d; proxy_pass %s; } }", port, to))
}

// Serve starts a server as root, and waits until it listens on a TCP port.
func (h *Host) Serve(port int, words ...string) *Process {
	h.lab.Helper()
	p := h.Start(words...)
	h.lab.Await(line(words), func() bool { return h.listens(port) || !p.Running() })
	p.Want(p.Running())
	return p
}

// Varnish starts Varnish in front of a port, with its built-in rules.
func (h *Host) Varnish(port, backend int) *Process {
	h.lab.Helper()
	return h.Serve(port, fmt.Sprintf(`varnishd -F -j none -n "$PWD/varnish" -s malloc,64m -p vsl_space=1m `+
		"-p thread_pool_min=20 -a 127.0.0.1:%d -b 127.0.0.1:%d", port, backend))
}

// Caddy starts Caddy with its sites, and waits for a port. "caddy reload" needs the file.
func (h *Host) Caddy(port int, sites string) (caddy *Process, config string) {
	h.lab.Helper()
	config = h.lab.File("Caddyfile", "{\nauto_https off\nadmin 127.0.0.1:2019\n}\n"+sites+"\n")
	return h.Serve(port, `env HOME="$PWD" caddy run --config`, config), config
}
