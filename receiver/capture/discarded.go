package capture

import (
	"bytes"
	"slices"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/frame/wire"
	"wireproof/mirror/align"
	"wireproof/receiver/evidence"
)

// A wrong checksum only picks the segments to look at, as offloads leave wrong
// ones too. Damage is payload that differs from what belongs at its sequence number.

const (
	maxSuspects = 4096
	// headerPatience is how long a segment waits for a later header to show where its frames lie.
	headerPatience = 500 * time.Millisecond
)

// suspect is a segment that TCP will discard.
type suspect struct {
	record
	device  int32
	vouched bool
}

func (r *Recorder) suspect(entry record, in captured) {
	last := &entry.flow.lastSuspect
	if last.device != in.device && bytes.Equal(last.data, entry.data) {
		return // one packet, seen again on a bond, a bridge or a VLAN
	}
	entry.data = slices.Clone(entry.data)
	*last = suspect{entry, in.device, in.vouched}
	select {
	case r.suspects <- *last:
	default:
		r.stats.Missed++
	}
}

// examineAll examines suspects until stop, apart from the ring's reader, since reporting one may wait.
func (r *Recorder) examineAll(stop <-chan struct{}) {
	defer close(r.examined)
	var waiting []suspect
	var retry <-chan time.Time
	for {
		incoming := r.suspects
		if len(waiting) >= maxSuspects {
			incoming = nil
		}
		select {
		case <-stop:
			for range len(r.suspects) {
				waiting = append(waiting, <-r.suspects)
			}
			for _, s := range waiting {
				r.examine(s, true)
			}
			return
		case s := <-incoming:
			if !r.examine(s, false) {
				waiting = append(waiting, s)
			}
		case <-retry:
			retry, waiting = nil, slices.DeleteFunc(waiting, func(s suspect) bool { return r.examine(s, false) })
		}
		if retry == nil && len(waiting) > 0 {
			retry = time.After(headerPatience / 20)
		}
	}
}

// examine reports a suspect if it is damaged. Unless this is the last chance,
// it returns false for one whose frames are not known yet.
func (r *Recorder) examine(s suspect, last bool) bool {
	f, changed := s.flow, s.data[s.headerSize:]
	r.mu.Lock()
	sent, offset := &original{FlowSpec: &f.FlowSpec, layout: f.layout}, f.offsetOfRecord(&s.record)
	r.mu.Unlock()
	ready := sent.known && offset+int64(len(changed)) <= sent.end(f.Format)
	if !ready && !last && (!sent.known || time.Since(time.Unix(0, s.time)) < headerPatience) &&
		time.Since(time.Unix(0, s.time)) < 10*headerPatience {
		return false
	}
	fault, at := sent.compare(offset, changed)
	r.mu.Lock()
	if fault != nil {
		f.discards++
		fault.Mismatch.Segment, fault.Mismatch.TCPSequence = f.discards, new(s.seq)
	} else if !s.vouched {
		r.stats.Unexplained++
	}
	r.mu.Unlock()
	if fault != nil && f.OnDiscard != nil {
		f.OnDiscard(fault, at)
	}
	return true
}

// compare returns a fault if a payload at an offset is not what was sent, and the place of the first damaged frame.
func (o *original) compare(offset int64, changed []byte) (*evidence.Fault, wire.Mark) {
	sent := o.read(offset, len(changed))
	changed = changed[:len(sent)]
	first := align.CommonPrefix(sent, changed)
	if first == len(sent) {
		return nil, wire.Mark{}
	}
	header, _ := o.frameAt(offset + int64(first))
	fault := &evidence.Fault{}
	fault.Original, fault.Changed = sent, changed
	fault.Mismatch = event.Mismatch{
		Discarded: true, Frame: header.Frame, Frames: 1, StreamOffset: offset, Layout: o.regions(offset, len(sent)),
		Changed: event.PartFrames,
	}
	if damaged := o.regions(offset+int64(first), len(sent)-first-align.CommonSuffix(sent, changed)); len(damaged) == 1 {
		fault.Mismatch.Changed = o.partOf(damaged[0].Region)
	}
	return fault, header.Mark
}

func (o *original) partOf(region event.Region) event.Part {
	switch {
	case region == event.RegionHeader:
		return event.PartHeader
	case region == event.RegionMirror:
		return event.PartSecondHalf
	case o.Format.Mirror:
		return event.PartFirstHalf
	}
	return event.PartPayload
}
