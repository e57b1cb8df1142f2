package store

// lru orders keys by their last use. It is a ring threaded through a slice,
// at 8 bytes a key, where container/list would allocate for each.
type lru struct {
	links          []link // by key; the last is the ring's anchor
	size, capacity int
}

// A link points to itself while its key is outside the ring.
type link struct{ newer, older int32 }

func newLRU(keyCount, capacity int) *lru {
	l := &lru{links: make([]link, keyCount+1), capacity: capacity}
	for i := range l.links {
		l.links[i] = link{int32(i), int32(i)}
	}
	return l
}

// touch makes the key the newest. If that leaves too many keys, it names the
// one to remove.
func (l *lru) touch(key int) (oldest int, full bool) {
	l.remove(key)
	anchor := int32(len(l.links) - 1)
	newest := l.links[anchor].older
	l.links[key] = link{newer: anchor, older: newest}
	l.links[newest].newer = int32(key)
	l.links[anchor].older = int32(key)
	l.size++
	return int(l.links[anchor].newer), l.size > l.capacity
}

func (l *lru) remove(key int) {
	at := l.links[key]
	if int(at.newer) == key {
		return
	}
	l.links[at.newer].older = at.older
	l.links[at.older].newer = at.newer
	l.links[key] = link{int32(key), int32(key)}
	l.size--
}
