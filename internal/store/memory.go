package store

import (
	"sync"
	"time"

	"github.com/stampede/stampede/internal/strategy"
)

// Memory is a Store for a known range of keys. It never fails or allocates.
type Memory struct {
	mu    sync.Mutex
	slots []slot // by key; guarded by mu
	lru   *lru   // guarded by mu; nil if the capacity is unlimited
}

type slot struct {
	entry strategy.Entry
	until time.Duration // 0 if the slot is empty
}

// NewMemory returns an empty store for the keys below keyCount. Beyond capacity
// entries it evicts the least recently used. A zero capacity is unlimited.
func NewMemory(keyCount, capacity int) *Memory {
	m := &Memory{slots: make([]slot, keyCount)}
	if 0 < capacity && capacity < keyCount {
		m.lru = newLRU(keyCount, capacity)
	}
	return m
}

// Get implements Store.
func (m *Memory) Get(key int, now time.Duration) (strategy.Entry, bool, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	s := &m.slots[key]
	if now >= s.until {
		m.remove(key)
		return strategy.Entry{}, false, nil
	}
	m.touch(key)
	return s.entry, true, nil
}

// Set implements Store.
func (m *Memory) Set(key int, entry strategy.Entry, _, until time.Duration) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.slots[key] = slot{entry, until}
	m.touch(key)
	return nil
}

// Expire implements Store.
func (m *Memory) Expire(key int, now time.Duration) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if s := &m.slots[key]; s.entry.Fresh(now) {
		s.until -= s.entry.Expires - now
		s.entry.Expires = now
	}
	return nil
}

// Delete implements Store.
func (m *Memory) Delete(key int) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.remove(key)
	return nil
}

func (m *Memory) touch(key int) {
	if m.lru == nil {
		return
	}
	if oldest, full := m.lru.touch(key); full {
		m.remove(oldest)
	}
}

func (m *Memory) remove(key int) {
	m.slots[key] = slot{}
	if m.lru != nil {
		m.lru.remove(key)
	}
}
