# shellcheck shell=bash disable=SC2154
# The nodes of mesh-lab.sh, each with an sshd and no wireproof. The hub is the
# laptop, and knows node N as vmN.

# shellcheck source=scripts/mesh-lab.sh
source scripts/mesh-lab.sh
need ssh sshd ssh-keygen
unset WIREPROOF_TOKEN
ssh_command="ssh -F $scratch/ssh_config"

# add_hosts COUNT starts them. Each node's TMPDIR is $scratch/tmp/N.
add_hosts() {
	local i
	add_nodes "$1"
	mkdir -p /run/sshd "$scratch/laptop"
	ssh-keygen -q -t ed25519 -N '' -f "$scratch/host_key"
	ssh-keygen -q -t ed25519 -N '' -f "$scratch/user_key"
	echo "* $(cat "$scratch/host_key.pub")" >"$scratch/known_hosts"
	for ((i = 1; i <= $1; i++)); do
		mkdir -p "$scratch/tmp/$i"
		start_sshd "$i"
		printf 'Host vm%d\n\tHostName 192.0.2.%d\n' "$i" "$i"
	done >"$scratch/ssh_config"
	cat >>"$scratch/ssh_config" <<-CONFIG
		Host *
		User root
		IdentityFile $scratch/user_key
		IdentitiesOnly yes
		IdentityAgent none
		UserKnownHostsFile $scratch/known_hosts
		GlobalKnownHostsFile /dev/null
	CONFIG
	for ((i = 1; i <= $1; i++)); do await listens "${nodes[i]}" 22; done
}

start_sshd() {
	cat >"$scratch/sshd_config.$1" <<-CONFIG
		HostKey $scratch/host_key
		AuthorizedKeysFile $scratch/user_key.pub
		PidFile none
		StrictModes no
		UsePAM no
		PasswordAuthentication no
		KbdInteractiveAuthentication no
		PermitUserRC no
		SetEnv HOME=$scratch/tmp/$1 TMPDIR=$scratch/tmp/$1 PATH=$scratch/installed/$1:/usr/bin:/bin
	CONFIG
	spawn "sshd$1" ip netns exec "${nodes[$1]}" "$(type -P sshd)" -D -e -f "$scratch/sshd_config.$1"
}

# The start of a command line on the laptop, whose dumps go to $scratch/laptop.
# shellcheck disable=SC2034 # for the caller
on_laptop=(env -C "$scratch/laptop" "$WIREPROOF")

# over_ssh COMMAND ARG... logs to $scratch/ssh.out and ssh.err.
over_ssh() {
	rm -rf "$scratch/laptop"/*
	ip netns exec "$hub" "${on_laptop[@]}" "$1" --ssh --ssh-command "$ssh_command" --json "${@:2}" \
		>"$scratch/ssh.out" 2>"$scratch/ssh.err" </dev/null
}

# started_on N prints the ids of the wireproofs that run on a node.
started_on() {
	local pid
	for pid in $(ip netns pids "${nodes[$1]}"); do
		[[ $(cat "/proc/$pid/comm" 2>/dev/null) != wireproof ]] || echo "$pid"
	done
}

# nothing_is_left succeeds if no node has a wireproof running, or a file of one.
nothing_is_left() {
	local i
	for i in "${!nodes[@]}"; do [[ -z $(started_on "$i") ]] || return 1; done
	[[ -z $(find "$scratch/tmp" -mindepth 2) ]]
}
