# Makes the coordinator's log of a mesh of `nodes` nodes from that of one corrupt
# run, to show the report at sizes that no test starts. Node 2 is a bad sender,
# 5 to 8 is a bad pair, and the last node is dead. Names begin with $PREFIX,
# which is escaped for JSON.
function node(i) {
	return sprintf("{\"name\":\"%s%d\",\"address\":\"10.0.%d.%d:20165\"}", prefix, i, i / 250, i % 250 + 1)
}
function ends(from, to) { return "\"sender\":" node(from) ",\"receiver\":" node(to) }
function head(name, run, second) {
	return sprintf("{\"event\":\"%s\",\"schema\":1,\"time\":\"2027-01-15T%02d:%02d:%02dZ\",\"run\":\"%s\",",
		name, second / 3600, second / 60 % 60, second % 60, run)
}
function dead(from, to) { return from == nodes || to == nodes }
function corrupt(from, to) { return !dead(from, to) && (from == 2 || from == 5 && to == 8) }
function verified(from, to) {
	return dead(from, to) ? 0 : corrupt(from, to) ? to * 1e7 : 5e9 - from * to % 7 * 2e8 + from
}
function result(from, to) {
	if (dead(from, to)) return "\"verdict\":\"incomplete\",\"reason\":\"connection refused\""
	return corrupt(from, to) ? "\"verdict\":\"corrupt\"" : "\"verdict\":\"intact\""
}

/^[{]"event":"mismatch"/ { mismatch[mismatches++] = substr($0, index($0, "\"direction\"")) }

END {
	prefix = ENVIRON["PREFIX"]
	printf "%s\"pairs\":%d,\"rounds\":%d,\"nodes\":[", head("plan", "mesh", 0), nodes * (nodes - 1), nodes - 1
	for (i = 1; i <= nodes; i++) printf "%s%s", node(i), (i < nodes ? "," : "]}\n")
	for (round = 1; round < nodes; round++) {
		bytes = 0
		for (from = 1; from <= nodes; from++) {
			to = (from + round - 1) % nodes + 1
			bytes += verified(from, to)
			if (corrupt(from, to))
				print head("mismatch", from "-" to, 5 * round - 4) "\"parent\":\"mesh\"," ends(from, to) "," \
					mismatch[damaged++ % mismatches]
		}
		total += bytes
		printf "%s\"role\":\"coordinator\",\"seconds\":5,\"bytes_verified\":%.0f}\n",
			head("interval", "mesh", 5 * round), bytes
	}
	printf "%s\"role\":\"coordinator\",\"verdict\":\"corrupt\",\"seconds\":%d,",
		head("summary", "mesh", 5 * round - 5), 5 * round - 5
	printf "\"command\":\"wireproof mesh --nodes nodes.txt\",\"bytes_verified\":%.0f,\"mismatches\":%d,\"pairs\":",
		total, damaged
	separator = "["
	for (from = 1; from <= nodes; from++) for (to = 1; to <= nodes; to++) if (from != to) {
		printf "%s{%s,%s,\"bytes_verified\":%.0f,\"mismatches\":%d}",
			separator, ends(from, to), result(from, to), verified(from, to), corrupt(from, to)
		separator = ","
	}
	printf "],\"hosts\":["
	for (i = 1; i < nodes; i++) printf "{\"node\":%s,\"kernel\":\"Linux\",\"interface\":\"eth0\",\"mtu\":1500}%s",
		node(i), (i < nodes - 1 ? "," : "]}\n")
}
