# Turns scripts/bench's $results into tab-separated medians, one row for each
# input line of "case peer,peer unit". A ratio is the median of the rounds' ratios.

def median: sort | (.[(length - 1) / 2 | floor] + .[length / 2 | floor]) / 2;
def fixed($digits):
  (. * pow(10; $digits) | round | tostring) as $n
  | (([range($digits + 1 - ($n | length)) | "0"] | join("")) + $n)
  | .[:-$digits] + "." + .[-$digits:];
def both(f): if .[0].dialer.rss then "\(map(.dialer) | f) / \(map(.listener) | f)" else "-" end;

(reduce ($results | split("\n")[] | select(. != "") | split(" ")) as $row ({};
  ($row[2:] | map(fromjson)) as [$bytes, $seconds, $cpu1, $rss1, $cpu2, $rss2, $fair]
  | .[$row[0]] += [{
      rate: ($bytes / $seconds),
      dialer: {cpu: (($cpu1 // 0) * 1e9 / $bytes), rss: $rss1},
      listener: {cpu: (($cpu2 // 0) * 1e9 / $bytes), rss: $rss2},
      fair: $fair
    }]
)) as $cases
| ["case", "rate", "range", "CPU ns a byte or datagram, dial / listen", "peak MiB", "ratio (range)"],
  (inputs | split(" ") as [$name, $peers, $unit] | $cases[$name] as $runs
  | {bytes: [8e-9, "Gbit/s"], datagrams: [1e-3, "k datagrams/s"], dumps: [1, "dumps/s"]}[$unit] as [$scale, $per]
  | $runs | [
    $name,
    "\(map(.rate * $scale) | median | fixed(1)) \($per)",
    (map(.rate * $scale) | "\(min | fixed(1))-\(max | fixed(1))"),
    both(map(.cpu) | median | fixed(3)),
    both(map(.rss) | max / 1024 | ceil),
    ([
      ($peers | split(",")[] | select(. != $name and $cases[.]) | . as $peer
        | [range($runs | length) | $runs[.].rate / $cases[$peer][.].rate]
        | "\(median | fixed(2))x \($peer) (\(min | fixed(2))-\(max | fixed(2)))"),
      (map(.fair | values) | select(length > 0) | "worst connection \(median | fixed(2))x the mean")
    ] | join(", "))
  ])
| @tsv
