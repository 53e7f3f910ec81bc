//go:build !linux

package udp

import (
	"errors"
	"net"
	"net/netip"
	"syscall"

	"wireproof/internal/link/transport"
)

// Available says why this system cannot send datagrams, or is nil.
var Available = errors.New("datagrams without a checksum need Linux")

func prepare(string, syscall.RawConn, bool, transport.Options) error { return Available }

func reusePort(syscall.RawConn) error { return Available }

func spreadFlows(syscall.RawConn, int) {}

func receiveBuffer(udpConn) int { return 0 }

func knownMTU(*route) int { return 0 }

func destination([]byte) (netip.Addr, []byte) { return netip.Addr{}, nil }

func trafficClass(netip.Addr, int) []byte { return nil }

func unpoll(conn *net.UDPConn) udpConn { return conn }
