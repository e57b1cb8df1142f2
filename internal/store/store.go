// Package store holds the shared caches that strategies read and write, and
// the placement of keys on their nodes.
package store

import (
	"time"

	"github.com/stampede/stampede/internal/strategy"
)

// A Store is a cache that all app instances share. It is safe for concurrent
// use. It has no clock: times count from the start of the run, and are passed in.
type Store interface {
	// Get returns the key's entry, stale or not, if the store still keeps it.
	Get(key int, now time.Duration) (entry strategy.Entry, found bool, err error)
	// Set keeps the entry until the given time.
	Set(key int, entry strategy.Entry, now, until time.Duration) error
	// Expire makes a fresh entry stale now. It is then kept for as long as it
	// would have been after its own expiry.
	Expire(key int, now time.Duration) error
	// Delete removes the key's entry, if it has one.
	Delete(key int) error
}
