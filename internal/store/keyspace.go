package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	// namespace starts the name of every key that any run writes.
	namespace = "stampede:"
	// linger is every key's expiry on the server. It is renewed while the run
	// lasts, so it only says how long the keys of a killed run stay behind.
	linger = 15 * time.Minute
	// tidyTime is how long Close spends on removing keys. The rest expire.
	tidyTime = 2 * time.Second
)

// A place is one key on the server. Each cache key has two.
type place int

func valuePlace(key int) place { return place(2 * key) }
func lockPlace(key int) place  { return place(2*key + 1) }

// A keyspace is one run's own part of a server. It keeps what the run has
// written alive, and removes it at the end.
type keyspace struct {
	client *client
	prefix string
	ttl    time.Duration

	stopRenewing context.CancelFunc
	renewing     sync.WaitGroup

	open   sync.RWMutex // read-held by each operation, so that none writes after Close
	closed bool         // guarded by open

	mu      sync.Mutex
	written map[place]struct{} // guarded by mu
}

func openKeyspace(ctx context.Context, a Address, ttl time.Duration) (*keyspace, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	c, err := connect(a)
	if err != nil {
		return nil, err
	}
	k := &keyspace{client: c, prefix: namespace + rand.Text()[:16] + ":", ttl: ttl, written: map[place]struct{}{}}
	if err = k.rehearse(); err != nil {
		err = a.explain(err)
	} else {
		err = ctx.Err()
	}
	if err != nil {
		c.conn.close()
		return nil, err
	}
	// The run's own context may end before its last operations do.
	ctx, k.stopRenewing = context.WithCancel(context.WithoutCancel(ctx))
	k.renewing.Go(func() { k.keepAlive(ctx) })
	return k, nil
}

// rehearse tries what a run needs, so that a server that would refuse some of
// it does so before the run.
func (k *keyspace) rehearse() error {
	c, name := k.client.conn, k.prefix+"check"
	for range 2 { // to create, then to replace
		old, err := c.get(name)
		if err != nil {
			return err
		}
		if swapped, err := c.swap(name, old, []byte("1"), time.Minute); err != nil {
			return err
		} else if !swapped {
			return errors.New("it did not keep a test key")
		}
	}
	if err := c.renew([]string{name}, time.Minute); err != nil {
		return err
	}
	return c.remove([]string{name})
}

func (k *keyspace) name(p place) string {
	name := k.prefix + strconv.Itoa(int(p>>1))
	if p&1 == 1 {
		name += ":lock"
	}
	return name
}

func (k *keyspace) do(op func(conn) error) error {
	k.open.RLock()
	defer k.open.RUnlock()
	if k.closed {
		return fmt.Errorf("%w: %s: already closed", ErrUnavailable, k.client.address)
	}
	return k.client.do(op)
}

// willWrite comes before the write, which may take effect even if it fails.
func (k *keyspace) willWrite(p place) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.written[p] = struct{}{}
}

func (k *keyspace) keepAlive(ctx context.Context) {
	ticker := time.NewTicker(k.ttl / 3)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			// One at a time, to stay out of the run's way. After a failure the
			// next tick is still in time.
			_ = k.sweep(ctx, 1, func(c conn, names []string) error { return c.renew(names, k.ttl) })
		}
	}
}

// sweep applies op to every key written, in batches, until ctx ends.
func (k *keyspace) sweep(ctx context.Context, workers int, op func(conn, []string) error) error {
	k.mu.Lock()
	places := make([]place, 0, len(k.written))
	for p := range k.written {
		places = append(places, p)
	}
	k.mu.Unlock()

	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(workers)
	for batch := range slices.Chunk(places, 100) {
		group.Go(func() error {
			if ctx.Err() != nil {
				return nil //nolint:nilerr // stopping early is no failure of the server
			}
			names := make([]string, len(batch))
			for i, p := range batch {
				names[i] = k.name(p)
			}
			return k.client.do(func(c conn) error { return op(c, names) })
		})
	}
	return group.Wait()
}

// Close implements Remote.
func (k *keyspace) Close() error {
	k.stopRenewing()
	k.open.Lock()
	defer k.open.Unlock()
	if k.closed {
		return nil
	}
	k.closed = true
	k.renewing.Wait()
	defer k.client.conn.close()

	ctx, cancel := context.WithTimeout(context.Background(), tidyTime)
	defer cancel()
	if err := k.sweep(ctx, 8, conn.remove); err != nil {
		return fmt.Errorf("%w; any keys left under %s expire within %.0f minutes", err, k.prefix, k.ttl.Minutes())
	}
	return nil
}
