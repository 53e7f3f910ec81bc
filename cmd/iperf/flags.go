package iperf

import "strings"

// iperfFlag is one of iperf3's flags. If wireproof's command has one of that long name, it is kept.
type iperfFlag struct {
	long, short string
	valued      bool
	// to is the flag that does the same here, and unit follows its value.
	to, unit string
	// why there is none.
	why string
}

const (
	useTheToken = "both ends prove a shared token instead, from WIREPROOF_TOKEN or --token-file"
	useSystemd  = "a receiver stays in the foreground; the packages have a systemd unit"
	noSCTP      = "wireproof does not speak SCTP"
	seeTheJSON  = "-J prints every event, with its time and exact figures"
)

// flags are those of iperf3 3.21.
var flags = []iperfFlag{
	{long: "client", short: "c", valued: true}, {long: "server", short: "s"},
	{long: "port", short: "p", valued: true}, {long: "interval", short: "i", valued: true},
	{long: "bind", short: "B", valued: true}, {long: "bind-dev", valued: true},
	{long: "json", short: "J"}, {long: "udp", short: "u"}, {long: "connect-timeout", valued: true},
	{long: "bitrate", short: "b", valued: true}, {long: "time", short: "t", valued: true},
	{long: "bytes", short: "n", valued: true}, {long: "length", short: "l", valued: true},
	{long: "cport", valued: true}, {long: "parallel", short: "P", valued: true},
	{long: "reverse", short: "R"}, {long: "bidir"}, {long: "window", short: "w", valued: true},
	{long: "congestion", short: "C", valued: true}, {long: "set-mss", short: "M", valued: true},
	{long: "no-delay", short: "N"}, {long: "version4", short: "4"}, {long: "version6", short: "6"},
	{long: "tos", short: "S", valued: true}, {long: "dscp", valued: true}, {long: "zerocopy", short: "Z"},

	{long: "one-off", short: "1", to: "once"},
	{long: "bandwidth", valued: true, to: "bitrate"},
	{long: "fq-rate", valued: true, to: "bitrate"},
	{long: "linux-congestion", valued: true, to: "congestion"},
	{long: "file", short: "F", valued: true, to: "payload-file"},
	{long: "logfile", valued: true, to: "log"},
	{long: "json-stream", to: "json"},
	{long: "json-stream-full-output", to: "json"},
	{long: "title", short: "T", valued: true, to: "name"},
	{long: "rcv-timeout", valued: true, to: "stall-timeout", unit: "ms"},
	{long: "snd-timeout", valued: true, to: "stall-timeout", unit: "ms"},
	{long: "server-bitrate-limit", valued: true, to: "max-rate"},
	{long: "server-max-duration", valued: true, to: "max-time"},

	{long: "version", short: "v", why: "'wireproof version' prints that"},
	{long: "format", short: "f", valued: true, why: "units suit each figure, and " + seeTheJSON},
	{long: "verbose", short: "V", why: seeTheJSON},
	{long: "debug", short: "d", why: seeTheJSON},
	{long: "timestamps", why: seeTheJSON},
	{long: "forceflush", why: "each line is written at once"},
	{long: "daemon", short: "D", why: useSystemd},
	{long: "pidfile", short: "I", valued: true, why: useSystemd},
	{long: "idle-timeout", valued: true, why: "a receiver serves many tests at once, so none can block it"},
	{long: "affinity", short: "A", valued: true, why: "wireproof uses every core; run it under taskset to choose some"},
	{long: "blockcount", short: "k", valued: true, why: "give the total size with -n"},
	{long: "omit", short: "O", valued: true, why: "every byte is verified, those of slow start too"},
	{long: "pacing-timer", valued: true, why: "-b paces by itself, and --shape burst sends in bursts"},
	{long: "flowlabel", short: "L", valued: true, why: "the flow label follows from the source port; give --cport"},
	{long: "extra-data", valued: true, why: "--label KEY=VALUE puts your own facts in the results"},
	{long: "get-server-output", why: "the result always covers both ends"},
	{long: "repeating-payload", why: "--pattern chooses the payload"},
	{long: "skip-rx-copy", why: "the receiver must read the bytes to verify them"},
	{long: "udp-counters-64bit", why: "wireproof's counters always have 64 bits"},
	{long: "dont-fragment", why: "the host's default applies; -l sets the size of a datagram's payload"},
	{long: "gsro", why: "Linux segments only datagrams with a checksum, and -u sends them without"},
	{long: "cntl-ka", why: "the control connection has a heartbeat"},
	{long: "mptcp", short: "m", why: "wireproof tests plain TCP, whose route it can name"},
	{long: "sctp", why: noSCTP},
	{long: "xbind", short: "X", valued: true, why: noSCTP},
	{long: "nstreams", valued: true, why: noSCTP},
	{long: "username", valued: true, why: useTheToken},
	{long: "rsa-public-key-path", valued: true, why: useTheToken},
	{long: "rsa-private-key-path", valued: true, why: useTheToken},
	{long: "authorized-users-path", valued: true, why: useTheToken},
	{long: "time-skew-threshold", valued: true, why: useTheToken},
	{long: "use-pkcs1-padding", why: useTheToken},
}

// splitDevice takes iperf3's HOST%DEVICE apart. After an IPv6 address, that is its zone.
func splitDevice(text string) (host, device string) {
	if strings.Contains(text, ":") {
		return text, ""
	}
	host, device, _ = strings.Cut(text, "%")
	return host, device
}
