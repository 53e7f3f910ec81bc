# shellcheck shell=bash disable=SC2154
# Namespaces on one bridge. Node N is at 192.0.2.N, and the bridge itself, where
# the coordinator runs, is at 192.0.2.254 in the namespace $hub.

need ip ss jq
need_root
need_wireproof
hub='' nodes=() receivers=()

# add_nodes COUNT sets $hub and ${nodes[1..COUNT]}.
add_nodes() {
	local i
	add_namespace hub
	ip -n "$hub" link add br0 address "$(mac_of 254)" type bridge
	add_address "$hub" br0 192.0.2.254/24
	# All namespaces share one ARP table, which 33 nodes overflow. Permanent
	# entries do not count against it.
	for i in $(seq "$1") 254; do
		echo "neighbour add 192.0.2.$i lladdr $(mac_of "$i") dev eth0 nud permanent"
	done >"$scratch/neighbours"
	for ((i = 1; i <= $1; i++)); do
		add_namespace "node$i"
		local variable=node$i
		nodes[i]=${!variable}
		ip -n "$hub" link add "port$i" up master br0 type veth \
			peer name eth0 address "$(mac_of "$i")" netns "${nodes[i]}"
		add_address "${nodes[i]}" eth0 "192.0.2.$i/24"
		ip -n "${nodes[i]}" -batch "$scratch/neighbours"
		echo "192.0.2.$i"
	done >"$scratch/nodes"
}

mac_of() { printf '02:00:00:00:00:%02x' "$1"; }

# start_receivers N... starts one in each of those nodes, named nN.
start_receivers() {
	local i
	for i; do
		spawn "n$i" ip netns exec "${nodes[i]}" "$WIREPROOF" receive --json --name "n$i" --dump "$scratch/dumps-n$i"
		# shellcheck disable=SC2034 # for the caller
		receivers[i]=$spawned
	done
	for i; do await listens "${nodes[i]}" 20165; done
}

# mesh FLAG... tests all nodes, and logs to $scratch/mesh.out.
mesh() { mesh_of "${#nodes[@]}" "$@"; }

# mesh_of COUNT FLAG... does the same for the first nodes.
mesh_of() {
	rm -rf "$scratch/dumps"
	head -n "$1" "$scratch/nodes" >"$scratch/chosen"
	ip netns exec "$hub" "$WIREPROOF" mesh --nodes "$scratch/chosen" --json --dump "$scratch/dumps" "${@:2}" \
		>"$scratch/mesh.out" 2>"$scratch/mesh.err"
}

# add_rule N HOOK RULE gives a node an nftables rule, until mend N.
add_rule() {
	ip netns exec "${nodes[$1]}" nft -f - <<-NFT
		table ip fault {
			chain path {
				type filter hook $2 priority 0
				$3
			}
		}
	NFT
}

# damage N HOOK MATCH overwrites four bytes in a third of a node's large packets.
# Veth skips TCP's checksum, so they arrive.
damage() {
	add_rule "$1" "$2" "$3 meta l4proto tcp meta length > 6000 numgen inc mod 3 == 0 @th,1600,32 set 0xdeadbeef"
}

mend() { ip netns exec "${nodes[$1]}" nft delete table ip fault; }
