# shellcheck shell=bash disable=SC2154,SC2034
# Linux routers in namespaces, with several equal-cost routes between two hosts.
# Source it after lib.sh.
#
#                          +- branch1 -+
#   alpha - gate - left ---+- branch2 -+--- right - beta
#                          +- branchN -+
#
# Those are the names that the functions take. Left and right choose a branch by
# the 5-tuple, and over IPv6 by the flow label too. Packets are 1,500 bytes at
# most, and the routers keep Linux's limits on ICMP. Veth skips checksums, so
# damage reaches the application unless you call verify_checksums.
#
#   add_routes N                   builds the lab
#   on NAME COMMAND...             runs a command there; for spawn, use: ip netns exec "${lab[NAME]}"
#   start_receiver [FLAG...]       on beta, logging to $scratch/beta.out; sets $receiver to its process id
#   $beta4 $beta6 $alpha4 $alpha6  the hosts' addresses; as a receiver, write "[$beta6]"
#   damage NAME TO ONE_IN [MATCH]  NAME damages 1 in ONE_IN large packets on their way to TO (alpha or beta)
#   silence NAME...                these routers send no time-exceeded messages
#   randomise_ports                gate translates alpha's address, and picks source ports at random
#   mend                           undoes those three everywhere
#   reseed                         deals the flows to the branches anew
#   answer_from_inbound            routers answer from the interface that a probe came in by, as most hardware does
#   verify_checksums               the hosts compute and check checksums, and so discard damaged packets
#   add_overlay                    joins the hosts by VXLAN, as $alpha_overlay and $beta_overlay; not through NAT
#   addresses_of NAME...           prints their addresses as one JSON array

need ip nft ss jq ethtool sysctl
need_root
need_wireproof
declare -A lab=()
alpha4=10.1.0.1 alpha6=fd00:1::1 beta4=10.4.0.2 beta6=fd00:4::2
alpha_overlay=192.0.2.1 beta_overlay=192.0.2.2

on() { ip netns exec "${lab[$1]}" "${@:2}"; }

add_device() {
	add_namespace "lab_$1"
	local variable=lab_$1
	lab[$1]=${!variable}
	# Hash policy 1 would reuse the sending socket's random hash, which veth passes on.
	on "$1" sysctl -qw net.ipv4.ip_forward=1 net.ipv6.conf.all.forwarding=1 net.ipv6.conf.{all,default}.accept_dad=0 \
		net.ipv4.conf.{all,default}.rp_filter=0 net.ipv{4,6}.fib_multipath_hash_policy=3 \
		net.ipv4.fib_multipath_hash_fields=0x37 net.ipv6.fib_multipath_hash_fields=0x3f
}

# add_link NEAR FAR A B gives NEAR 10.A.B.1 and fd00:A:B::1, and FAR the same with
# 2. Each interface is named after the device at its other end.
add_link() {
	ip -n "${lab[$1]}" link add "$2" gso_max_segs 1 type veth peer name "$1" gso_max_segs 1 netns "${lab[$2]}"
	configure_link "$1" "$2" "$3" "$4" 1
	configure_link "$2" "$1" "$3" "$4" 2
}

configure_link() {
	ip -n "${lab[$1]}" -batch - <<-IP
		address add 10.$3.$4.$5/24 dev $2
		address add fd00:$3:$4::$5/64 dev $2 nodad
		link set dev $2 up
	IP
}

# add_route NAME A GATEWAY... routes 10.A/16 and fd00:A::/32, or everything if A
# is "default", through gateways written A.B.HOST.
add_route() {
	local to4=10.$2.0.0/16 to6=fd00:$2::/32 via4='' via6='' gateway a b host
	[[ $2 != default ]] || to4=0.0.0.0/0 to6=::/0
	for gateway in "${@:3}"; do
		IFS=. read -r a b host <<<"$gateway"
		via4+=" nexthop via 10.$gateway" via6+=" nexthop via fd00:$a:$b::$host"
	done
	printf 'route add %s%s\n' "$to4" "$via4" "$to6" "$via6" | ip -n "${lab[$1]}" -batch -
}

add_routes() {
	local name i onward=() back=()
	for name in alpha gate left right beta; do add_device "$name"; done
	add_link alpha gate 1 0
	add_link gate left 1 1
	add_link right beta 4 0
	for ((i = 1; i <= $1; i++)); do
		add_device "branch$i"
		add_link left "branch$i" 2 "$i"
		add_link "branch$i" right 3 "$i"
		add_route "branch$i" 1 "2.$i.1"
		add_route "branch$i" 4 "3.$i.2"
		onward+=("2.$i.2") back+=("3.$i.1")
	done
	add_route alpha default 1.0.2
	add_route gate default 1.1.2
	add_route left 1 1.1.1
	add_route left default "${onward[@]}"
	add_route right default "${back[@]}"
	add_route beta default 4.0.1
	# Neighbour discovery fails until a link has its link-local address.
	for name in "${!lab[@]}"; do await links_ready "$name"; done
}

links_ready() {
	ip -n "${lab[$1]}" -json address show type veth |
		jq -e 'all(.[]; any(.addr_info[]; .scope == "link" and (.tentative | not)))'
}

start_receiver() {
	spawn beta ip netns exec "${lab[beta]}" "$WIREPROOF" receive --json --name beta --dump "$scratch/dumps-beta" "$@"
	receiver=$spawned
	await listens "${lab[beta]}" 20165
}

# add_lab_rule NAME TYPE HOOK RULE...
add_lab_rule() {
	{
		echo "add table inet lab"
		echo "add chain inet lab $2_$3 { type $2 hook $3 priority 0; }"
		printf "add rule inet lab $2_$3 %s\n" "${@:4}"
	} | on "$1" nft -f -
}

# Four bytes are overwritten, 200 bytes after the IP header. MATCH is more of an
# nftables rule, such as "meta l4proto tcp". A router does it as the packet leaves.
damage() {
	local hook=postrouting to4=10.4.0.0/16 to6=fd00:4::/32
	local rule="${4:-} meta l4proto { tcp, udp } meta length > 1000"
	rule+=" numgen random mod $3 == 0 @th,1600,32 set 0xdeadbeef"
	[[ $1 != "$2" ]] || hook=input
	[[ $2 == beta ]] || to4=10.1.0.0/16 to6=fd00:1::/32
	add_lab_rule "$1" filter "$hook" "ip daddr $to4 $rule" "ip6 daddr $to6 $rule"
}

silence() {
	local name
	for name; do add_lab_rule "$name" filter output {icmp,icmpv6}" type time-exceeded drop"; done
}

randomise_ports() {
	add_lab_rule gate nat postrouting "oifname left meta l4proto { tcp, udp } masquerade fully-random"
}

mend() {
	local name
	for name in "${!lab[@]}"; do on "$name" nft flush ruleset; done
}

# The seed needs Linux 6.11. Before that, the branches stay as they were dealt.
reseed() {
	local name
	for name in left right; do on "$name" sysctl -qew "net.ipv4.fib_multipath_hash_seed=$((RANDOM + 1))"; done
}

answer_from_inbound() {
	local name
	for name in "${!lab[@]}"; do on "$name" sysctl -qw net.ipv4.icmp_errors_use_inbound_ifaddr=1; done
}

verify_checksums() {
	on alpha ethtool -K gate tx off rx off >/dev/null
	on beta ethtool -K right tx off rx off >/dev/null
}

add_overlay() {
	local vxlan=(link add overlay gso_max_segs 1 mtu 1450 type vxlan id 1 dstport 4789)
	ip -n "${lab[alpha]}" "${vxlan[@]}" local "$alpha4" remote "$beta4"
	ip -n "${lab[beta]}" "${vxlan[@]}" local "$beta4" remote "$alpha4"
	add_address "${lab[alpha]}" overlay "$alpha_overlay/24"
	add_address "${lab[beta]}" overlay "$beta_overlay/24"
}

addresses_of() {
	local name
	for name; do ip -n "${lab[$name]}" -json address show scope global; done |
		jq -cs '[.[][].addr_info[].local // empty]'
}
