package stack

// A line holds waiters, oldest first, any of whom may leave. Each brings its own
// place, where container/list would allocate one. The collector counts the
// tasks' stacks when it decides how much garbage to allow, so a little from each
// member of each herd would pile up by tens of megabytes over a long run.
// The zero value is empty.
type line[T any] struct {
	first, last *place[T]
}

// A place is in one line at most.
type place[T any] struct {
	holder        T
	ahead, behind *place[T]
}

func (l *line[T]) join(p *place[T]) {
	p.ahead = l.last
	if l.last == nil {
		l.first = p
	} else {
		l.last.behind = p
	}
	l.last = p
}

// leave does nothing if the place has left already.
func (l *line[T]) leave(p *place[T]) {
	switch {
	case p.ahead != nil:
		p.ahead.behind = p.behind
	case l.first == p:
		l.first = p.behind
	default:
		return
	}
	if p.behind == nil {
		l.last = p.ahead
	} else {
		p.behind.ahead = p.ahead
	}
	p.ahead, p.behind = nil, nil
}
