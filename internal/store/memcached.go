package store

import (
	"errors"
	"math"
	"net"
	"os"
	"time"

	"github.com/bradfitz/gomemcache/memcache"
)

// memcachedConnections bounds a client that would dial once for every caller.
const memcachedConnections = 16

type memcachedConn struct{ client *memcache.Client }

// oneServer leaves the host's name to be resolved when dialling, under the
// timeout. The library's own list resolves it with none.
type oneServer string

func (s oneServer) Network() string                     { return "tcp" }
func (s oneServer) String() string                      { return string(s) }
func (s oneServer) PickServer(string) (net.Addr, error) { return s, nil }
func (s oneServer) Each(f func(net.Addr) error) error   { return f(s) }

func connectMemcached(a Address) (conn, error) {
	client := memcache.NewFromSelector(oneServer(a.hostPort()))
	client.Timeout = replyTimeout
	client.MaxIdleConns = memcachedConnections
	if err := client.Ping(); err != nil {
		return nil, memcachedError(err)
	}
	return memcachedConn{client}, nil
}

// memcachedError drops the errors that only say that a key was absent or changed.
func memcachedError(err error) error {
	if errors.Is(err, memcache.ErrCacheMiss) || errors.Is(err, memcache.ErrNotStored) || errors.Is(err, memcache.ErrCASConflict) {
		return nil
	}
	if _, ok := errors.AsType[*memcache.ConnectTimeoutError](err); ok {
		return &net.OpError{Op: "dial", Err: os.ErrDeadlineExceeded}
	}
	return err
}

// wholeSeconds never ends early: memcached's clock ticks once a second, so it
// may drop an item a second before its time. The ttl must be under 30 days,
// beyond which the number would be read as a date.
func wholeSeconds(ttl time.Duration) int32 { return int32(math.Ceil(ttl.Seconds())) + 1 }

func (c memcachedConn) get(name string) (item, error) {
	got, err := c.client.Get(name)
	if err != nil {
		return item{}, memcachedError(err)
	}
	return item{found: true, value: got.Value, version: got.CasID}, nil
}

func (c memcachedConn) set(name string, value []byte, ttl time.Duration) error {
	return c.client.Set(&memcache.Item{Key: name, Value: value, Expiration: wholeSeconds(ttl)})
}

func (c memcachedConn) swap(name string, old item, value []byte, ttl time.Duration) (bool, error) {
	write := c.client.Add
	if old.found {
		if old.version == 0 {
			return false, refusal("it has compare-and-swap turned off; start memcached without -C")
		}
		write = c.client.CompareAndSwap
	}
	err := write(&memcache.Item{Key: name, Value: value, Expiration: wholeSeconds(ttl), CasID: old.version})
	return err == nil, memcachedError(err)
}

func (c memcachedConn) renew(names []string, ttl time.Duration) error {
	return eachName(names, func(name string) error { return c.client.Touch(name, wholeSeconds(ttl)) })
}

func (c memcachedConn) remove(names []string) error { return eachName(names, c.client.Delete) }

func (c memcachedConn) evict(name string) (bool, error) {
	err := c.client.Delete(name)
	if errors.Is(err, memcache.ErrMalformedKey) {
		return false, refusal("it takes no key with a space in it, or of over 250 bytes")
	}
	return err == nil, memcachedError(err)
}

func eachName(names []string, op func(string) error) error {
	for _, name := range names {
		if err := memcachedError(op(name)); err != nil {
			return err
		}
	}
	return nil
}

func (memcachedConn) width() int { return memcachedConnections }

func (c memcachedConn) close() { _ = c.client.Close() }
