# shellcheck shell=bash disable=SC2154
# How scripts/bench runs each program once, in the namespace $net, for $seconds.
# Each run_ function prints bytes (or its other unit), seconds and what both ends used.

host=127.0.0.1 wrapper=()

# timed END PROGRAM... spawns one end and has its CPU time and memory noted.
timed() {
	local end=$1 namespace=$net
	shift
	[[ $end != dialer ]] || namespace=${dialer_net:-$net}
	spawn "$end" ip netns exec "$namespace" timeout $((seconds + 120)) time -qf '%U %S %M' -o "$scratch/$end.time" \
		"${wrapper[@]}" "$@"
	printf -v "$end" %s "$spawned"
}

# finish CODE waits for both ends to exit with that code.
finish() {
	local end code
	for end in dialer listener; do
		code=0
		wait "${!end}" || code=$?
		((code == $1)) || fail "the $end exited with $code: $(tail -c 1000 "$scratch/$end.out" "$scratch/$end.err")"
	done
}

usage_of_ends() { awk '{ printf " %s %s", $1 + $2, $3 }' "$scratch/dialer.time" "$scratch/listener.time"; }

# at_best NAME RUN... adds the number of connections that was fastest in a trial of one second each.
declare -A best
at_best() {
	local count
	if [[ -z ${best[$1]:-} ]]; then
		for count in 1 2 4 8 16; do
			# kperf waits for ever for more connections than cores.
			[[ $1 != kperf ]] || ((count <= $(nproc))) || continue
			printf '%s ' "$count"
			seconds=1 "${@:2}" "$count"
		done >"$scratch/trials"
		best[$1]=$(awk '{ print $2 / $3, $1 }' "$scratch/trials" | sort -g | tail -n 1 | cut -d ' ' -f 2)
	fi
	"${@:2}" "${best[$1]}"
}

run_fio() {
	local both=(--numjobs="$2" --bs="$1" --port="$fio_port") job
	timed listener "${fio_reader[@]}" "${both[@]}" --runtime=$((seconds + 1))
	for ((job = 0; job < $2; job++)); do await listens "$net" $((fio_port + job)); done
	timed dialer "${fio_writer[@]}" "${both[@]}" --hostname=127.0.0.1 --runtime="$seconds"
	finish 0
	echo "$(fio_result "$scratch/dialer.out" '"\(.write.io_bytes) \(.write.runtime / 1000)"')$(usage_of_ends)"
}

# fio accepts --verify in set-ups where it checks nothing.
prove_that_fio_verifies() {
	local reader proxy
	spawn reader ip netns exec "$net" timeout 20 "${fio_reader[@]}" --bs=64k --port="$fio_port" --runtime=2
	reader=$spawned
	spawn proxy ip netns exec "$net" "$WIREPROOF" inject "127.0.0.1:$fio_port" --json --kind bitflip --offset 10000000
	proxy=$spawned
	await listens "$net" "$fio_port"
	local address
	address=$(address_of proxy)
	ip netns exec "$net" timeout 20 "${fio_writer[@]}" --bs=64k --hostname=127.0.0.1 --port="${address##*:}" --runtime=1 &>/dev/null || true
	wait "$reader" || true
	stop "$proxy"
	fio_saw_damage reader || fail "fio missed a flipped bit, so it is not verifying"
}

# iperf3_once PROGRAM CLIENT-FLAG...
iperf3_once() {
	timed listener "$1" --server --one-off --bind "$host" --interval 0
	await listens "$net" 5201
	timed dialer "$1" --client "$host" --time "$seconds" --interval 0 --json "${@:2}"
	finish 0
}

# run_iperf3 PROGRAM [CLIENT-FLAG...] CONNECTIONS
run_iperf3() {
	iperf3_once "${@:1:$#-1}" --parallel "${!#}"
	echo "$(jq -r '.end.sum_received | "\(.bytes) \(.seconds)"' "$scratch/dialer.out")$(usage_of_ends)"
}

run_iperf3_udp() {
	iperf3_once "${IPERF3_NEW:-iperf3}" --udp --bitrate 0 --parallel "$(nproc)"
	echo "$(jq -r '.end.sum | "\(.packets - .lost_packets) \(.seconds)"' "$scratch/dialer.out")$(usage_of_ends)"
}

# kperf validates by default. Its workers are not its server's to wait for, so their CPU time is unknown.
run_kperf() {
	local server
	spawn kperf ip netns exec "$net" "$KPERF/server" --no-daemon --addr 127.0.0.1 --pid-file "$scratch/kperf.pid"
	server=$spawned
	await listens "$net" 18323
	ip netns exec "$net" timeout $((seconds + 120)) "$KPERF/client" --src 127.0.0.1 --dst 127.0.0.1 \
		--validate yes --time "$seconds" --num-connections "$1" &>"$scratch/dialer.out" || fail "$(cat "$scratch/dialer.out")"
	stop "$server"
	sed -nE 's/.* Rx.*\(([0-9]+) bytes in ([0-9]+) usec.*/\1 \2/p' "$scratch/dialer.out" |
		awk '$1 > 0 { bytes += $1; time = $2 } END { printf "%.0f %f null null null null\n", bytes, time / 1e6 }'
}

start_receiver() {
	rm -rf "$scratch/dumps"
	timed listener "$WIREPROOF" receive --once --json --listen "$host:20165" --dump "$scratch/dumps/listener"
	await listens "$net" 20165
}

start_sender() { timed dialer "$WIREPROOF" send --json -t "$seconds" --dump "$scratch/dumps/dialer" "$@"; }

# totals FIELD prints that count of the sender's summary, and the rest of a result.
totals() {
	echo "$(tail -n 1 "$scratch/dialer.out" | jq -r "\"\(.$1) \(.seconds)\"")$(usage_of_ends)"
}

run_counting() {
	start_receiver
	start_sender "$host:20165" "${@:2}"
	finish 0
	totals "$1"
}

run_wireproof() { run_counting bytes_verified "$@"; }

run_old() { WIREPROOF=$WIREPROOF_OLD run_counting bytes_verified "$@"; }

run_wire() { run_counting wire_bytes "$@"; }

run_udp() { run_counting datagrams.received -u; }

# run_unprivileged has no capability, so it cannot capture, and sends datagrams beside its streams.
run_unprivileged() {
	local wrapper=(setpriv --bounding-set=-all --inh-caps=-all)
	run_wireproof "$@"
}

run_http() {
	start_receiver
	start_sender "http://$host:20165/" --shape saturate --bidir=false --requests plain
	finish 0
	totals bytes_verified
}

# run_dumps N has smoke keep 200 dumps in a directory that holds N already.
run_dumps() {
	local dir=$scratch/dumps-$1 began took kept
	if [[ ! -d $dir ]]; then
		mkdir "$dir"
		seq -f "$dir/old-%.0f.dump" "$1" | xargs -r truncate -s 1K
	fi
	began=$EPOCHREALTIME
	expect_exit 1 ip netns exec "$net" "$WIREPROOF" smoke -P 1 -l 4K -n 8M --inject bitflip --inject-every 16K \
		--inject-count 250 --on-mismatch continue --max-dumps 200 --dump "$dir" &>/dev/null
	took=$(jq -n "$EPOCHREALTIME - $began")
	kept=$(find "$dir" -type f ! -name 'old-*' -print -delete | grep -c '\.dump$')
	echo "$kept $took null null null null"
}

# connected N counts sockets, two to a connection, since events can come late under load.
connected() { (($(ip netns exec "$net" grep -m 1 '^TCP:' /proc/net/sockstat | cut -d ' ' -f 3) > 2 * $1)); }

# run_crowd N adds the share of the mean that the worst-served connection had
# read by the kernel's count, about two thirds into the run.
# The control connection reads less still.
run_crowd() {
	start_receiver
	start_sender 127.0.0.1:20165 -P "$1"
	await connected "$1"
	sleep "$((seconds * 700))e-3"
	ip netns exec "$net" ss -HOtni state established 'sport = :20165' >"$scratch/sockets"
	finish 0
	echo "$(totals bytes_verified) $(sed -nE 's/^([0-9]+) .*bytes_received:([0-9]+).*/\2 \1/p' "$scratch/sockets" |
		jq -Rn '[inputs | split(" ") | map(tonumber) | .[0] - .[1]] | sort[1:] | if add > 0 then .[0] * length / add else null end')"
}

# run_proxied KIND goes through inject, which damages 1 in 100 frames of 127 KiB.
run_proxied() {
	local proxy code=1
	[[ $1 != none ]] || code=0
	spawn proxy ip netns exec "$net" "$WIREPROOF" inject 127.0.0.1:20165 --listen 127.0.0.1:20166 --kind "$1" --every 12700K
	proxy=$spawned
	await listens "$net" 20166
	start_receiver
	start_sender 127.0.0.1:20166 -l 127K --on-mismatch continue
	finish "$code"
	stop "$proxy"
	totals bytes_verified
}

# over PATH RUN... dials from another namespace, at MTU 1500: through veth with its
# offloads ("veth"), without them ("plain"), or losing 1 packet in 10,000 ("lossy"); or through
# a forwarder that makes a round trip 50 ms ("far").
over() {
	local host=192.0.2.2 dialer_net=wireproof-$$-dialer forwarder=
	ip netns add "$dialer_net"
	if [[ $1 == far ]]; then
		[[ -x $scratch/delay ]] || go build -o "$scratch/delay" ./scripts/delay
		spawn delay ip netns exec "$dialer_net" "$scratch/delay" -by 25ms near far
		forwarder=$spawned
		await ip -n "$dialer_net" link set far netns "$net" txqueuelen 10000
		ip -n "$dialer_net" link set near txqueuelen 10000
	else
		ip -n "$dialer_net" link add near type veth peer name far netns "$net"
	fi
	add_address "$dialer_net" near 192.0.2.1/24
	add_address "$net" far "$host/24"
	[[ $1 != plain ]] || ip netns exec "$dialer_net" ethtool -K near tx off sg off tso off gso off >/dev/null
	[[ $1 != lossy ]] || ip netns exec "$net" nft 'table ip loss {
		chain in { type filter hook input priority 0; meta length > 1400 numgen inc mod 10000 == 100 drop; }; }'
	"${@:2}"
	[[ $1 != lossy ]] || ip netns exec "$net" nft delete table ip loss
	if [[ -n $forwarder ]]; then stop "$forwarder"; else ip -n "$net" link delete far; fi
	ip netns delete "$dialer_net"
}
