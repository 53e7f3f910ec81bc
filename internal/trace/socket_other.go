//go:build !linux

package trace

import "errors"

func (Sockets) send(Flow, Probe) (Answer, error) {
	return Answer{}, errors.New("tracing needs Linux at the end that sends the data")
}
