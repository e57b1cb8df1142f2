package httpload

// A ring holds slots in the order pushed. Unlike container/list, it allocates nothing.
type ring struct {
	ends slot // no link: it joins the newest to the oldest
	size int
}

func newRing() *ring {
	r := &ring{}
	r.ends.older, r.ends.newer = &r.ends, &r.ends
	return r
}

// push takes the slot out of any other ring.
func (r *ring) push(s *slot) {
	s.leaveRing()
	s.ring, s.older, s.newer = r, r.ends.older, &r.ends
	s.older.newer, s.newer.older = s, s
	r.size++
}

func (r *ring) oldest() *slot { return r.unlessEmpty(r.ends.newer) }
func (r *ring) newest() *slot { return r.unlessEmpty(r.ends.older) }

func (r *ring) unlessEmpty(s *slot) *slot {
	if r.size == 0 {
		return nil
	}
	return s
}

func (s *slot) leaveRing() {
	if s.ring != nil {
		s.ring.size--
		s.older.newer, s.newer.older = s.newer, s.older
		s.ring, s.older, s.newer = nil, nil, nil
	}
}
