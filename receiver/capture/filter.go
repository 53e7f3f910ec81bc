package capture

import (
	"slices"

	"golang.org/x/net/bpf"
)

// maxListed keeps a filter within the kernel's limits, and quick.
const maxListed = 200

// Linux's packet type for what this host sends.
const packetOutgoing = 4

// program returns a filter for the flows' ports, over packets that begin with IP.
// It takes a packet of a flow between two local sockets once, not on both sides of the loopback device.
func program(flows []ends) []bpf.Instruction {
	// BIG TCP puts a hop-by-hop header before the ports on some kernels.
	const version6, ipv6HeaderSize, nextHeaderAt, hopByHop, hopByHopSize = 0x60, 40, 6, 0, 8
	var sent, received []uint32
	for _, flow := range flows {
		local, remote := uint32(flow.local.Port()), uint32(flow.remote.Port())
		if flow.outgoing {
			sent = append(sent, local<<16|remote)
		} else {
			received = append(received, remote<<16|local)
		}
	}
	outgoing, incoming := portsIn(sent), portsIn(received)
	return slices.Concat([]bpf.Instruction{
		bpf.LoadMemShift{Off: 0},
		bpf.LoadAbsolute{Off: 0, Size: 1},
		bpf.JumpIf{Cond: bpf.JumpLessThan, Val: version6, SkipTrue: 4},
		bpf.LoadConstant{Dst: bpf.RegX, Val: ipv6HeaderSize},
		bpf.LoadAbsolute{Off: nextHeaderAt, Size: 1},
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: hopByHop, SkipFalse: 1},
		bpf.LoadConstant{Dst: bpf.RegX, Val: ipv6HeaderSize + hopByHopSize},
		bpf.LoadExtension{Num: bpf.ExtType},
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: packetOutgoing, SkipTrue: 1},
		bpf.Jump{Skip: uint32(len(outgoing))},
	}, outgoing, incoming)
}

// portsIn accepts some pairs of source and destination port, at the offset in BPF's X register. If
// there are too many, it checks only the receiver's port, which they share.
func portsIn(pairs []uint32) []bpf.Instruction {
	mask := ^uint32(0)
	for _, half := range []uint32{0xffff, 0xffff0000, 0} {
		if len(pairs) > maxListed &&
			!slices.ContainsFunc(pairs, func(p uint32) bool { return (p^pairs[0])&half != 0 }) {
			mask, pairs = half, pairs[:1]
		}
	}
	code := []bpf.Instruction{bpf.LoadIndirect{Off: 0, Size: 4}, bpf.ALUOpConstant{Op: bpf.ALUOpAnd, Val: mask}}
	for _, pair := range pairs {
		matches := bpf.JumpIf{Cond: bpf.JumpEqual, Val: pair & mask, SkipFalse: 1}
		code = append(code, matches, bpf.RetConstant{Val: blockSize})
	}
	return append(code, bpf.RetConstant{Val: 0})
}
