# shellcheck shell=bash disable=SC2154 # $scratch, $spawned and $lab are set elsewhere
# Receivers, nginx and HAProxy in a network namespace of their own, so that their
# ports are fixed. Source it after lib.sh.

need_root
need ip jq nginx haproxy openssl
need_wireproof
add_namespace lab
in_lab=(ip netns exec "$lab")
# nginx's workers are not root, and keep large bodies in files.
chmod 755 "$scratch"

# make_certificate writes ca.pem, and site.pem with a key and a certificate for 127.0.0.1 and site.test.
make_certificate() {
	local request=(openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1)
	"${request[@]}" -subj /CN=authority -keyout "$scratch/ca.key" -out "$scratch/ca.pem" 2>/dev/null
	"${request[@]}" -subj /CN=site -CA "$scratch/ca.pem" -CAkey "$scratch/ca.key" \
		-addext subjectAltName=IP:127.0.0.1,DNS:site.test -addext basicConstraints=CA:FALSE \
		-keyout "$scratch/site.key" -out "$scratch/site.crt" 2>/dev/null
	cat "$scratch/site.crt" "$scratch/site.key" >"$scratch/site.pem"
}

# start_receiver NAME PORT FLAGS...
start_receiver() {
	spawn "$1" "${in_lab[@]}" "$WIREPROOF" receive --json --name "$1" --listen "127.0.0.1:$2" \
		--dump "$scratch/$1.dumps" "${@:3}"
	await listens "$lab" "$2"
}

# start_injector PORT TARGET_PORT FLAGS... damages what passes from one port to the other.
start_injector() {
	spawn "inject-$1" "${in_lab[@]}" "$WIREPROOF" inject --listen "127.0.0.1:$1" "127.0.0.1:$2" "${@:3}"
	await listens "$lab" "$1"
}

# start_nginx PORT takes its http or stream block on standard input, and waits for that port.
start_nginx() {
	{
		echo "include /etc/nginx/modules-enabled/*.conf; daemon off; pid nginx.pid; events { worker_connections 768; }"
		sed "s|^http {|http { access_log off; $(printf '%s_temp_path temp; ' client_body proxy fastcgi uwsgi scgi)|"
	} >"$scratch/nginx.conf"
	ln -s /usr/lib/nginx/modules "$scratch/modules"
	spawn nginx "${in_lab[@]}" nginx -p "$scratch" -c nginx.conf -e stderr
	await listens "$lab" "$1"
}

# start_haproxy PORT takes its proxies on standard input, and waits for that port.
start_haproxy() {
	{
		printf 'global\n maxconn 500\ndefaults\n timeout connect 5s\n timeout client 50s\n timeout server 50s\n'
		cat
	} >"$scratch/haproxy.cfg"
	spawn haproxy "${in_lab[@]}" haproxy -db -f "$scratch/haproxy.cfg"
	await listens "$lab" "$1"
}

# dial CODE COMMAND ADDRESS FLAGS... expects an exit code, and leaves the events in $log.
log=$scratch/dial.jsonl
dial() {
	local code=0
	"${in_lab[@]}" "$WIREPROOF" "${@:2}" --json --name dialler --dump "$scratch/dumps" >"$log" 2>"$scratch/dial.err" ||
		code=$?
	((code == $1)) || fail "exit code $code, want $1: ${*:2}: $(tail -c 3000 "$log" "$scratch/dial.err")"
}
