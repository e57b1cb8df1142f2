// Package store holds the shared caches that strategies read and write.
package store

import "github.com/stampede/stampede/internal/storage"

// A Store is a cache that all app instances share.
type Store = storage.Store
