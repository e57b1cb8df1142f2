package store

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stampede/stampede/internal/strategy"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestExpireKeepsTheTimeAllowedForStaleReads(t *testing.T) {
	m := NewMemory(1, 0)
	must(t, m.Set(0, strategy.Entry{Expires: 10 * time.Second}, 0, 13*time.Second))
	must(t, m.Expire(0, time.Second))
	must(t, m.Expire(0, 2*time.Second)) // already stale
	if entry, found, _ := m.Get(0, 4*time.Second-1); !found || entry.Expires != time.Second {
		t.Errorf("just before 4s: %+v, found %v; want an entry that expired at 1s", entry, found)
	}
	if _, found, _ := m.Get(0, 4*time.Second); found {
		t.Error("still kept at 4s")
	}
}

func TestEvictionMatchesAPlainList(t *testing.T) {
	const keys, capacity = 12, 5
	m := NewMemory(keys, capacity)
	var held []int // oldest first
	random := rand.New(rand.NewPCG(1, 2))
	for step := range 20_000 {
		key := random.IntN(keys)
		had := slices.Contains(held, key)
		held = slices.DeleteFunc(held, func(k int) bool { return k == key })
		switch random.IntN(5) {
		case 0:
			must(t, m.Delete(key))
		case 1, 2:
			must(t, m.Set(key, strategy.Entry{}, 0, time.Hour))
			held = append(held, key)
			held = held[max(0, len(held)-capacity):]
		default:
			if _, found, _ := m.Get(key, 0); found != had {
				t.Fatalf("step %d: key %d found %v, want %v", step, key, found, had)
			}
			if had {
				held = append(held, key)
			}
		}
	}
}
