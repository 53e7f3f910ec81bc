package capture

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// ring is a packet socket's TPACKET_V3 ring, on every interface. gopacket's
// afpacket binds before it filters, gives no direction or checksum status, and
// cannot hold blocks back as history.
type ring struct {
	file   *os.File
	socket syscall.RawConn
	memory []byte
	// read counts the blocks handed over, and released those given back.
	read, released int
}

// retireAfter is how many milliseconds the kernel fills one block for.
const retireAfter = 8

func openRing() (source, error) {
	fd, err := unix.Socket(unix.AF_PACKET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if errors.Is(err, os.ErrPermission) {
		return nil, ErrNotAllowed
	}
	if err != nil {
		return nil, fmt.Errorf("it cannot open a packet socket: %w", err)
	}
	r := &ring{file: os.NewFile(uintptr(fd), "packet socket")}
	if err := r.setUp(fd); err != nil {
		r.close()
		return nil, fmt.Errorf("it cannot set up a packet ring: %w", err)
	}
	return r, nil
}

func (r *ring) setUp(fd int) (err error) {
	r.socket, err = r.file.SyscallConn()
	if err != nil {
		return err
	}
	request := unix.TpacketReq3{
		Block_size: blockSize, Block_nr: ringBlocks, Frame_size: blockSize, Frame_nr: ringBlocks,
		Retire_blk_tov: retireAfter,
	}
	err = errors.Join(r.filter(nil), unix.SetsockoptInt(fd, unix.SOL_PACKET, unix.PACKET_VERSION, unix.TPACKET_V3),
		unix.SetsockoptTpacketReq3(fd, unix.SOL_PACKET, unix.PACKET_RX_RING, &request))
	if err != nil {
		return err
	}
	r.memory, err = unix.Mmap(fd, 0, blockSize*ringBlocks, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return err
	}
	all := binary.NativeEndian.Uint16(binary.BigEndian.AppendUint16(nil, unix.ETH_P_ALL))
	return unix.Bind(fd, &unix.SockaddrLinklayer{Protocol: all})
}

func (r *ring) filter(flows []ends) error {
	code, err := bpf.Assemble(program(flows))
	if err != nil {
		return err
	}
	attached := unix.SockFprog{Len: uint16(len(code)), Filter: (*unix.SockFilter)(unsafe.Pointer(&code[0]))}
	closed := r.socket.Control(func(fd uintptr) {
		err = unix.SetsockoptSockFprog(int(fd), unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, &attached)
	})
	return errors.Join(closed, err)
}

func (r *ring) follow(drain func()) {
	_ = r.socket.Read(func(uintptr) bool {
		drain()
		return false
	})
}

func (r *ring) block(n int) ([]byte, *unix.TpacketHdrV1) {
	block := r.memory[n%ringBlocks*blockSize:][:blockSize]
	return block, (*unix.TpacketHdrV1)(unsafe.Pointer(&block[unsafe.Offsetof(unix.TpacketBlockDesc{}.Hdr)]))
}

func (r *ring) next(visit func(captured)) bool {
	block, head := r.block(r.read)
	if atomic.LoadUint32(&head.Block_status)&unix.TP_STATUS_USER == 0 {
		return false
	}
	at := head.Offset_to_first_pkt
	for range head.Num_pkts {
		h := (*unix.Tpacket3Hdr)(unsafe.Pointer(&block[at]))
		link := (*unix.RawSockaddrLinklayer)(unsafe.Pointer(&block[at+unix.SizeofTpacket3Hdr]))
		visit(captured{
			data:     block[at+uint32(h.Net):][:h.Snaplen],
			length:   int(h.Len),
			time:     time.Unix(int64(h.Sec), int64(h.Nsec)),
			device:   link.Ifindex,
			outgoing: link.Pkttype == unix.PACKET_OUTGOING,
			trusted:  h.Status&trustedStatus() != 0,
			vouched:  h.Status&unix.TP_STATUS_CSUM_VALID != 0,
		})
		at += h.Next_offset
	}
	r.read++
	return true
}

func (r *ring) filling() bool {
	_, head := r.block(r.read)
	return atomic.LoadUint32(&head.Num_pkts) > 0
}

func (r *ring) release() {
	_, head := r.block(r.released)
	atomic.StoreUint32(&head.Num_pkts, 0)
	atomic.StoreUint32(&head.Block_status, unix.TP_STATUS_KERNEL)
	r.released++
}

func (r *ring) missed() (drops int64) {
	_ = r.socket.Control(func(fd uintptr) {
		if stats, err := unix.GetsockoptTpacketStatsV3(int(fd), unix.SOL_PACKET, unix.PACKET_STATISTICS); err == nil {
			drops = int64(stats.Drops)
		}
	})
	return drops
}

func (r *ring) close() {
	_ = r.file.Close()
	if r.memory != nil {
		_ = unix.Munmap(r.memory)
	}
}

// trustedStatus has the flags of a packet whose checksum need not be checked.
var trustedStatus = sync.OnceValue(func() uint32 {
	var name unix.Utsname
	_ = unix.Uname(&name)
	return trustedOn(unix.ByteSliceToString(name.Release[:]))
})

// trustedOn allows for kernels before 6.1, which also call a checksum valid that the NIC has only summed.
func trustedOn(release string) uint32 {
	var major, minor int
	if _, err := fmt.Sscanf(release, "%d.%d", &major, &minor); err != nil || major < 6 || major == 6 && minor < 1 {
		return unix.TP_STATUS_CSUMNOTREADY
	}
	return unix.TP_STATUS_CSUMNOTREADY | unix.TP_STATUS_CSUM_VALID
}
