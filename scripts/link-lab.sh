# shellcheck shell=bash disable=SC2154,SC2034
# One slow or damaging link between two namespaces, for scripts/soak-paths:
#
#   $near 192.0.2.1 ---- $router ---- $far 198.51.100.1
#
# veth skips TCP's checksum, so what the router changes arrives.

near='' router='' far=''
far_address=198.51.100.1

# attach NAMESPACE DEVICE NETWORK joins a host to the router, with packets of one MTU.
attach() {
	ip -n "$1" link add eth0 type veth peer name "$2" netns "$router"
	add_address "$1" eth0 "$3.1/24"
	add_address "$router" "$2" "$3.254/24"
	ip -n "$1" route add default via "$3.254"
	ip netns exec "$1" ethtool -K eth0 tso off gso off >/dev/null
}

open_link() {
	add_namespace near
	add_namespace router
	add_namespace far
	ip netns exec "$router" sysctl -qw net.ipv4.ip_forward=1
	attach "$near" to-near 192.0.2
	attach "$far" to-far 198.51.100
}

# shape RATE QUEUE limits each of the router's links.
shape() {
	local device
	for device in $(ip -n "$router" -j link show type veth | jq -r '.[].ifname'); do
		tc -n "$router" qdisc add dev "$device" root tbf rate "$1" burst 8k latency "$2"
	done
}

# damage RULE [PROTOCOLS] adds an nftables rule for the packets, of TCP by default, that the router forwards.
damage() {
	ip netns exec "$router" nft -f - <<-NFT
		table ip damage {
			chain forward {
				type filter hook forward priority 0
				meta l4proto ${2:-tcp} $1
			}
		}
	NFT
}

# receive_at NAMESPACE NAME FLAG... starts a receiver.
receive_at() {
	spawn "$2" ip netns exec "$1" "$WIREPROOF" receive --json --name "$2" --dump "$scratch/dumps-$2" "${@:3}"
	await grep -q '"listening"' "$scratch/$2.out"
}

# dial COMMAND FLAG... runs wireproof at the near end, and sets $code and $took, in seconds.
dial() {
	local began=$EPOCHREALTIME
	code=0
	ip netns exec "$near" timeout 120 "$WIREPROOF" "$@" --json --dump "$scratch/dumps-near" \
		>"$scratch/near.out" 2>"$scratch/near.err" || code=$?
	took=$(jq -n "($EPOCHREALTIME - $began) * 10 | round / 10")
}

want_code() { [[ " $* " == *" $code "* ]] || fail "exit code $code, want $*: $(tail -qc 1500 "$scratch"/near.{out,err})"; }

summary_of() { jq -c "select(.event == \"summary\") | $2" "$scratch/$1.out" | tail -n 1; }

# haproxy_at NAMESPACE TIMEOUT [SERVER OPTION...] listens on port 8000, before a receiver on that host.
haproxy_at() {
	cat >"$scratch/haproxy.cfg" <<-CONFIG
		global
			maxconn 500
		listen path
			mode tcp
			bind :8000
			timeout connect 5s
			timeout client $2
			timeout server $2
			server receiver 127.0.0.1:20165 ${*:3}
	CONFIG
	spawn haproxy ip netns exec "$1" haproxy -db -f "$scratch/haproxy.cfg"
	await listens "$1" 8000
}

# nginx_at NAMESPACE TIMEOUT does the same with nginx's stream proxy.
nginx_at() {
	cat >"$scratch/nginx.conf" <<-CONFIG
		load_module /usr/lib/nginx/modules/ngx_stream_module.so;
		daemon off;
		master_process off;
		pid $scratch/nginx.pid;
		error_log stderr;
		events {}
		stream {
			server {
				listen 8000;
				proxy_pass 127.0.0.1:20165;
				proxy_timeout $2;
				proxy_buffer_size 1m;
			}
		}
	CONFIG
	spawn nginx ip netns exec "$1" nginx -e stderr -c "$scratch/nginx.conf"
	await listens "$1" 8000
}
