//go:build !linux

package transport

import (
	"errors"
	"io"
	"net"
	"time"
)

const bufferOverhead = 1

func setCongestion(uintptr, string) error { return errors.New("it needs Linux") }

func bindDevice(uintptr, string) error { return errors.New("it needs Linux") }

// Device is empty here: only Linux binds a socket to an interface.
func Device(io.Closer) string { return "" }

func tcpInfo(uintptr) (mss int, retransmissions *int64) { return 0, nil }

func lacksTimestamps(uintptr) bool { return false }

func limitUnsent(uintptr, int) {}

func limitBackOff(uintptr, time.Duration, time.Duration) {}

// BulkReader is the connection itself here.
func BulkReader(conn Conn) io.Reader { return conn }

// Pin does nothing here: only Linux lets a socket decline to change its route.
func Pin(uintptr, bool) {}

// WatchFlowLabel finds no label here.
func WatchFlowLabel(Conn) (label func() uint32) { return func() uint32 { return 0 } }

func newDialer(source *net.TCPAddr, o Options) *net.Dialer {
	dialer := &net.Dialer{KeepAlive: -1, Control: socketControl(func(fd uintptr, _ string) error {
		if o.Port != 0 {
			_ = reuseAddress(fd)
		}
		return o.Apply(fd)
	})}
	if source != nil {
		dialer.LocalAddr = source
	}
	return dialer
}

// LabelDatagrams leaves the label to the host.
func LabelDatagrams(*net.UDPConn) {}

// FlowLabel is 0 where the host chooses the label.
func FlowLabel(uint16) uint32 { return 0 }

func segments(uintptr) (Segments, bool) { return Segments{}, false }

func dropped(uintptr) int64 { return 0 }
