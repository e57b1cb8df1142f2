package store

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"time"
)

// ErrUnavailable is the cause of every failed operation on a remote store: the
// server died, froze or refused it.
var ErrUnavailable = errors.New("store unavailable")

// replyTimeout is how long a server gets to take a connection, or to reply.
const replyTimeout = 2 * time.Second

// A conn speaks to one server about keys under their full names. It knows
// nothing of runs or prefixes. It is safe for up to width calls at a time, and
// never repeats a command.
type conn interface {
	// get returns the zero item if the key is absent.
	get(name string) (item, error)
	set(name string, value []byte, ttl time.Duration) error
	// swap writes only if the key is still as get found it, in one atomic step.
	swap(name string, old item, value []byte, ttl time.Duration) (swapped bool, err error)
	// renew and remove pass over keys that are absent.
	renew(names []string, ttl time.Duration) error
	remove(names []string) error
	// evict removes one key, and tells whether it was there.
	evict(name string) (found bool, err error)
	width() int
	close()
}

// An item is what a server holds under a key.
type item struct {
	found   bool
	value   []byte
	version uint64 // for servers that count writes
}

// A client is a conn with a queue in front, which bounds the calls in flight.
type client struct {
	address Address
	conn    conn
	slots   chan struct{}
	failure atomic.Pointer[error] // the latest
}

func connect(a Address) (*client, error) {
	c, err := a.kind.connect(a)
	if err != nil {
		return nil, a.explain(err)
	}
	return &client{address: a, conn: c, slots: make(chan struct{}, c.width())}, nil
}

// do runs op in its turn. The queue has no timeout, since a long one is a herd
// and no fault of the server. Instead one failure fails all who are queued, so
// that they do not each wait out a frozen server.
func (c *client) do(op func(conn) error) error {
	before := c.failure.Load()
	c.slots <- struct{}{}
	defer func() { <-c.slots }()
	if latest := c.failure.Load(); latest != before {
		return *latest
	}
	err := op(c.conn)
	if err == nil {
		return nil
	}
	failure := fmt.Errorf("%w: %s: %s", ErrUnavailable, c.address, cause(err))
	c.failure.Store(&failure)
	return failure
}

// A refusal is a server's answer that comes with its own cure.
type refusal string

func (r refusal) Error() string { return string(r) }

// explain says why a first contact failed, and what to do.
func (a Address) explain(err error) error {
	cure := fmt.Sprintf("; check that this is a %s server, and that the scheme and port are right", a.kind.name)
	var dial *net.OpError
	if _, ok := errors.AsType[refusal](err); ok {
		cure = ""
	} else if _, ok := errors.AsType[*net.DNSError](err); ok {
		cure = "; check the host's name"
	} else if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		cure = "; use the host name on its certificate, and have this machine trust the issuer (on Linux, set SSL_CERT_FILE)"
	} else if errors.As(err, &dial) && dial.Op == "dial" {
		cure = fmt.Sprintf("; start %s there, or correct the host and port", a.kind.name)
	}
	return fmt.Errorf("%w: %s: %s%s", ErrUnavailable, a, cause(err), cure)
}

// cause puts an error in few words.
func cause(err error) string {
	if timeout, ok := errors.AsType[net.Error](err); ok && timeout.Timeout() || errors.Is(err, context.DeadlineExceeded) {
		return fmt.Sprintf("no reply within %v", replyTimeout)
	}
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return op.Err.Error()
	}
	return err.Error()
}
