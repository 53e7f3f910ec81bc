package align

const (
	// A match of sureLength is an anchor whatever it holds. A shorter one needs more non-repeating bytes
	// (see surprising) than a payload stamp has, since stamps look alike.
	sureLength     = 4096
	enoughSurprise = 16
	// lookPast is how far to look for a better match, in lengths of the best one.
	lookPast     = 16
	hitsPerProbe = 3
	firstWindow  = 64
)

// search looks for the best match inside a box whose first bytes differ.
type search struct {
	differ
	box Edit
	// best is the longest match so far, and sure the longest that is too good to be chance.
	best, sure Edit
}

// anchor probes both sides of box over growing windows. It returns the best
// match that it met, and whether that is too good to be chance.
func (d differ) anchor(box Edit) (match Edit, sure bool) {
	s := search{differ: d, box: box}
	// Where damage is dense, a few long probes would all straddle some.
	for depth := 0; depth < 4*firstWindow && s.sure.lenA() == 0 && s.best.lenA() < sureLength; depth += 12 {
		s.probeAt(depth, firstWindow)
	}
	for window := firstWindow; !d.spent(); window *= 4 {
		for _, depth := range [...]int{0, window / 16, window / 2} {
			s.probeAt(depth, window)
		}
		whole := window >= max(box.lenA(), box.lenB())
		switch length := s.sure.lenA(); {
		case s.best.lenA() >= sureLength:
			return s.best, true
		case length > 0 && s.best.lenA() < 4*length && (whole || s.lookedPast(window)):
			return s.sure, true
		case whole:
			return s.best, length > 0
		}
	}
	return s.best, false
}

// lookedPast says that a better match than the sure one would have shown by now.
func (s *search) lookedPast(window int) bool {
	return window >= lookPast*s.sure.lenA() && (window >= sureLength || !s.commonplace(s.sure.A0, s.sure.A1))
}

func (s *search) skipped(match Edit) int { return max(match.A0-s.box.A0, match.B0-s.box.B0) }

// near says that a match is long for what it skips. One that hardly shifts the alignment may skip more.
func (s *search) near(match Edit) bool {
	shift := (match.A0 - s.box.A0) - (match.B0 - s.box.B0)
	if shift != 0 && 3*max(shift, -shift) <= match.lenA() {
		return s.skipped(match) <= 8*match.lenA()
	}
	return 2*s.skipped(match) <= match.lenA()
}

// probeAt tries the alignments of the box's two corners, and then those that
// bytes at this depth of either side suggest.
func (s *search) probeAt(depth, window int) {
	box := s.box
	s.consider(box.A0+depth, box.B0+depth)
	s.consider(box.A0+depth+max(0, box.lenA()-box.lenB()), box.B0+depth+max(0, box.lenB()-box.lenA()))
	size := min(max(window/8, 8), 128, max(min(box.lenA(), box.lenB())/4, 4))
	s.seek(s.was(box), s.is(box), depth, size, window, func(inA, inB int) {
		s.consider(box.A0+inA, box.B0+inB)
	})
	s.seek(s.is(box), s.was(box), depth, size, window, func(inB, inA int) {
		s.consider(box.A0+inA, box.B0+inB)
	})
}

// seek takes a probe from source, and reports where it lies further on in hay.
func (s *search) seek(hay, source Buffer, depth, size, window int, found func(inHay, inSource int)) {
	from := landmark(source, depth, size)
	if from+size > source.Len() {
		return
	}
	end := min(hay.Len(), from+window+size)
	for at, hits := from+1, 0; at < end && hits < hitsPerProbe; at, hits = at+1, hits+1 {
		skip := hay.Slice(at, end).index(source.Slice(from, from+size))
		if skip < 0 {
			s.spend((end - at) / 2)
			return
		}
		s.spend(skip / 2)
		at += skip
		found(at, from)
	}
}

// landmark moves a probe on until it covers a surprising byte, if one is near:
// a probe inside a run would match all along that run.
func landmark(b Buffer, from, size int) int {
	for i := range b.surprises(from+size/2, min(b.Len()-size/2, from+512)) {
		return i - size/2
	}
	return from
}

// consider grows the match through a[i] and b[j], and keeps it if it is the best.
func (s *search) consider(i, j int) {
	box := s.box
	if i >= box.A1 || j >= box.B1 {
		return
	}
	back := s.a.Slice(box.A0, i).CommonSuffix(s.b.Slice(box.B0, j))
	ahead := s.a.Slice(i, min(box.A1, i+sureLength)).CommonPrefix(s.b.Slice(j, box.B1))
	s.spend(32 + (back+ahead)/8)
	match := Edit{i - back, i + ahead, j - back, j + ahead}
	length, best := min(match.lenA(), sureLength), min(s.best.lenA(), sureLength)
	if length > best || length == best && s.skipped(match) < s.skipped(s.best) {
		s.best = match
	}
	if length > s.sure.lenA() && s.near(match) && informative(s.a, match.A0, match.A0+length, enoughSurprise) {
		s.sure = match
	}
}
