# shellcheck shell=bash
# What the scripts share. Sourcing it sets strict mode, moves to the repository
# root, puts .tools/bin last on PATH, makes $scratch, and arranges that
# everything started or made through these functions is gone at exit.

set -euo pipefail
export LC_ALL=C.UTF-8
cd "$(dirname "${BASH_SOURCE[0]}")/.."
PATH=$PATH:/usr/sbin:/sbin:$PWD/.tools/bin
scratch=$(mktemp -d)
export WIREPROOF_TOKEN="script-$RANDOM$RANDOM$RANDOM$RANDOM"
exit_commands=()

fail() {
	echo "${0##*/}: $*" >&2
	exit 1
}

# pass WHAT reports a check that held.
pass() { echo "ok   ${0##*/}: $*"; }

# at_exit COMMAND... runs a command at exit, the latest first.
at_exit() { exit_commands=("$(printf '%q ' "$@")" "${exit_commands[@]}"); }

clean_up() {
	local pid undo
	for pid in $(jobs -p); do stop "$pid"; done
	for undo in "${exit_commands[@]}"; do eval "$undo" || true; done
	rm -rf "$scratch"
}
trap clean_up EXIT
trap 'exit 130' INT TERM HUP

# need PROGRAM... fails unless each is installed.
need() {
	local program
	for program; do
		type -P "$program" >/dev/null || fail "$program is missing; '.ci/run install' installs it"
	done
}

need_root() { ((EUID == 0)) || fail "this needs root"; }

# need_wireproof makes $WIREPROOF the absolute path of a binary, built if unset.
need_wireproof() {
	if [[ -z ${WIREPROOF:-} ]]; then
		WIREPROOF=$scratch/wireproof
		CGO_ENABLED=0 go build -trimpath -o "$WIREPROOF" .
	fi
	WIREPROOF=$(realpath -e "$WIREPROOF")
	export WIREPROOF
}

# spawn NAME PROGRAM... starts a program in the background, with its output in
# $scratch/NAME.out and NAME.err, and sets $spawned to its process id.
spawn() {
	local name=$1
	shift
	: >"$scratch/$name.out"
	setsid "$@" >>"$scratch/$name.out" 2>"$scratch/$name.err" </dev/null &
	# shellcheck disable=SC2034 # for the caller
	spawned=$!
}

# stop PID ends a background program and its children: politely, then by force.
stop() {
	local tries
	kill -TERM -- "-$1" 2>/dev/null || kill -TERM "$1" 2>/dev/null || true
	for ((tries = 0; tries < 250; tries++)); do
		kill -0 "$1" 2>/dev/null || break
		sleep 0.02
	done
	kill -KILL -- "-$1" 2>/dev/null || true
	((tries < 250)) || kill -KILL "$1" 2>/dev/null || true
	wait "$1" 2>/dev/null || true
}

# await COMMAND... retries a command until it succeeds, for $wait_seconds seconds or 60.
await() {
	local deadline=$((SECONDS + ${wait_seconds:-60}))
	until "$@" >/dev/null 2>&1; do
		((SECONDS < deadline)) || fail "gave up waiting for: $*"
		sleep 0.02
	done
}

# address_of NAME prints where a spawned `receive --json` or `inject --json` listens.
address_of() {
	await grep -q '"listening"' "$scratch/$1.out"
	jq -rn 'first(inputs | select(.event == "listening")).address' "$scratch/$1.out"
}

# expect_exit CODE COMMAND... fails unless the command exits with that code.
expect_exit() {
	local want=$1 got=0
	shift
	"$@" || got=$?
	((got == want)) || fail "exit code $got, want $want: $*"
}

# add_namespace VARIABLE makes a network namespace and stores its name there.
add_namespace() {
	printf -v "$1" 'wireproof-%s-%s' "$$" "$1"
	ip netns add "${!1}"
	at_exit ip netns delete "${!1}"
	ip -n "${!1}" link set lo up
}

# add_address NAMESPACE DEVICE ADDRESS/BITS brings a device up with that address.
add_address() {
	ip -n "$1" address add "$3" dev "$2"
	ip -n "$1" link set "$2" up
}

# listens NAMESPACE PORT succeeds once a TCP port is open there.
listens() { [[ -n $(ip netns exec "$1" ss -Hltn "sport = :$2") ]]; }
