package strategy

import (
	"container/list"
	"sync"
)

// mutexes is a first come, first served mutex for each key, on one instance.
// The zero value is ready for use.
type mutexes struct {
	mu sync.Mutex
	// lines holds a Signal for each task at a locked key, the holder's first.
	lines map[int]*list.List // guarded by mu
}

// hold waits for the key's mutex, and runs work while it has it.
func (m *mutexes) hold(env Env, key int, work func() (Entry, error)) (Entry, error) {
	turn := env.NewSignal()
	place, first := m.join(key, turn)
	defer m.leave(key, place)
	if !first {
		if err := env.Wait(turn, 0); err != nil {
			return Entry{}, err
		}
	}
	return work()
}

func (m *mutexes) join(key int, turn Signal) (place *list.Element, first bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.lines == nil {
		m.lines = map[int]*list.List{}
	}
	if first = m.lines[key] == nil; first {
		m.lines[key] = list.New()
	}
	return m.lines[key].PushBack(turn), first
}

func (m *mutexes) leave(key int, place *list.Element) {
	m.mu.Lock()
	defer m.mu.Unlock()
	line := m.lines[key]
	held := line.Front() == place
	line.Remove(place)
	if line.Len() == 0 {
		delete(m.lines, key)
	} else if held {
		line.Front().Value.(Signal).Fire()
	}
}
