package live

import (
	"container/list"
	"crypto/sha256"
	"sync"
	"sync/atomic"
)

// paths gives each path a key, from a fixed range. When all are taken, a new
// path takes the key of the one that has gone longest unasked.
type paths struct {
	end  int
	next atomic.Int64 // the first key that was never given; written under mu

	mu       sync.Mutex // guards the rest
	recent   list.List  // of *pathKey, the latest first
	byDigest map[digest]*list.Element
}

// A digest stands for a path, which may be long.
type digest = [sha256.Size]byte

type pathKey struct {
	digest digest
	key    int
}

func newPaths(first, count int) *paths {
	p := &paths{end: first + count, byDigest: map[digest]*list.Element{}}
	p.next.Store(int64(first))
	return p
}

// inUse is false for the keys of the range that no path has had.
func (p *paths) inUse(key int) bool { return int64(key) < p.next.Load() }

// key also reports whether the key has just been taken from another path,
// whose value must then go.
func (p *paths) key(path string) (key int, reused bool) {
	d := sha256.Sum256([]byte(path))
	p.mu.Lock()
	defer p.mu.Unlock()
	place, known := p.byDigest[d]
	switch {
	case known:
	case int(p.next.Load()) < p.end:
		place = p.recent.PushFront(&pathKey{d, int(p.next.Add(1)) - 1})
	default:
		place, reused = p.recent.Back(), true
		oldest := place.Value.(*pathKey)
		delete(p.byDigest, oldest.digest)
		oldest.digest = d
	}
	p.byDigest[d] = place
	p.recent.MoveToFront(place)
	return place.Value.(*pathKey).key, reused
}
