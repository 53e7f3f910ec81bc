# shellcheck shell=bash disable=SC2154
# Two namespaces, $alpha and $beta, joined by tun devices and the forwarder.

source scripts/fio.sh
need go ip ss nstat jq setpriv
need_root
need_wireproof
go build -o "$scratch/forwarder" ./scripts/forwarder
add_namespace alpha
add_namespace beta
alpha_address=192.0.2.1 beta_address=192.0.2.2
alpha_address6=2001:db8::1 beta_address6=2001:db8::2
# This runs a program with no capability.
powerless=(setpriv --bounding-set=-all --inh-caps=-all)

# counter NAME prints one of beta's SNMP counters.
counter() { ip netns exec "$beta" nstat -asz "$1" | awk -v name="$1" '$1 == name { print $2 }'; }
checksum_errors() { counter TcpInCsumErrors; }

# open_path FAULT [FLAG...] damages 1 in 25 full packets from alpha to beta. The
# flags are the forwarder's.
open_path() {
	spawn forwarder ip netns exec "$alpha" "$scratch/forwarder" -fault "$1" -one-in 25 "${@:2}" near far
	forwarder=$spawned
	await ip -n "$alpha" link set far netns "$beta"
	add_address "$beta" far "$beta_address/24"
	add_address "$alpha" near "$alpha_address/24"
	ip -n "$beta" address add "$beta_address6/64" dev far nodad
	ip -n "$alpha" address add "$alpha_address6/64" dev near nodad
	errors_before=$(checksum_errors)
}

# close_path sets $struck, $changed and $neutral as the forwarder counted them,
# and $passed to the changed segments that beta's kernel did not reject.
close_path() {
	stop "$forwarder"
	# shellcheck disable=SC2034 # for the caller
	read -r struck changed neutral < <(jq -r '"\(.struck) \(.changed) \(.neutral)"' "$scratch/forwarder.out")
	# shellcheck disable=SC2034 # for the caller
	passed=$((changed - ($(checksum_errors) - errors_before)))
}

# send_across FLAG... sends from alpha to beta, logs to $scratch/send.out and
# returns the sender's exit code. It dials $target if that is set, and with
# $unprivileged set, neither end has any capability. $receiving has flags for beta.
send_across() {
	local receiver code=0 wireproof=("$WIREPROOF") flags
	read -ra flags <<<"${receiving:-}"
	[[ -z ${unprivileged:-} ]] || wireproof=("${powerless[@]}" "$WIREPROOF")
	rm -rf "$scratch/dumps"
	spawn receive ip netns exec "$beta" "${wireproof[@]}" receive --json --name beta --dump "$scratch/dumps/beta" \
		"${flags[@]}"
	receiver=$spawned
	await listens "$beta" 20165
	ip netns exec "$alpha" "${wireproof[@]}" send "${target:-$beta_address}" --json --name alpha \
		--dump "$scratch/dumps/alpha" "$@" >"$scratch/send.out" 2>"$scratch/send.err" || code=$?
	stop "$receiver"
	return "$code"
}

# first_mismatch prints the seconds from the last run's start to it, or "never".
first_mismatch() {
	jq -rn 'def seconds: (.[:19] + "Z" | fromdate) + ("0" + .[19:-1] | tonumber);
		(first(inputs | select(.event == "start")).time | seconds) as $start
		| first(inputs | select(.event == "mismatch")).time // null
		| if . then (seconds - $start) * 100 | ceil / 100 else "never" end' "$scratch/send.out"
}

# summary CONDITION fails unless the last run's summary meets it.
summary() { expect_event "$scratch/send.out" summary "$1"; }

# rule NAMESPACE CHAIN RULE replaces that namespace's one nftables rule.
rule() {
	ip netns exec "$1" nft -f - <<-NFT
		flush ruleset
		table inet lab {
			chain path {
				$2
				$3
			}
		}
	NFT
}
