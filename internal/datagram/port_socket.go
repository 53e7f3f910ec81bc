package datagram

import "syscall"

// Socket is for probes that must come from this port. It is nil while the port is not open.
func (p *Port) Socket() syscall.Conn {
	if p == nil {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.socket == nil {
		return nil
	}
	return p.socket.udpConn
}
