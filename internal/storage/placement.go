package storage

import (
	"crypto/sha256"
	"encoding/binary"
	"strconv"

	"github.com/golang/groupcache/consistenthash"
)

// A Placement gives the node, from 0, that holds the named key.
type Placement func(key string) int

// Modulo places keys by the remainder of their hash, so one more node moves
// nearly all of them.
func Modulo(nodes int) Placement {
	return func(key string) int { return int(hash([]byte(key)) % uint32(nodes)) }
}

// pointsPerNode evens out the nodes' shares of a ring. With 100, a share can be
// off by over a fifth.
const pointsPerNode = 500

// Ring places keys by consistent hashing, so one more node moves only the keys
// that it takes over.
func Ring(nodes int) Placement {
	names := make([]string, nodes)
	numbers := make(map[string]int, nodes)
	for node := range names {
		// The ring hashes a point's number joined to this name. The letters
		// keep point 1 of node 11 apart from point 11 of node 1.
		names[node] = "node" + strconv.Itoa(node)
		numbers[names[node]] = node
	}
	ring := consistenthash.New(pointsPerNode, hash)
	ring.Add(names...)
	return func(key string) int { return numbers[ring.Get(key)] }
}

// hash must mix short, similar names well, which CRC32 and FNV do not, and be
// the same in every process, which maphash is not.
func hash(data []byte) uint32 {
	sum := sha256.Sum256(data)
	return binary.BigEndian.Uint32(sum[:])
}
