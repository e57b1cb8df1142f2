package run

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stampede/stampede/internal/http1"
	"github.com/stampede/stampede/internal/units"
)

// sideWidth is the most requests in flight for one event, or for priming.
const sideWidth = 256

// A sideClient sends the requests that are not in the schedule. It writes the
// bytes that the sender would, since a cache may key on any of them, and
// follows no redirect. It is safe for concurrent use.
type sideClient struct {
	target  http1.Target
	tls     *tls.Config
	timeout time.Duration
	idle    chan net.Conn
}

func newSideClient(target http1.Target, options Options) *sideClient {
	return &sideClient{target, options.TLS, options.Scenario.Client.Timeout, make(chan net.Conn, sideWidth)}
}

// send returns a complete reply. Its errors quote nothing that
// was sent or received.
func (c *sideClient) send(ctx context.Context, t *http1.Template, key string) (reply http1.Reply, err error) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	select {
	case conn := <-c.idle:
		if reply, err = c.exchange(ctx, conn, t, key); err == nil {
			return reply, nil
		}
		// The server may have closed it while it was idle.
	default:
	}
	conn, err := c.dial(ctx)
	if err == nil {
		reply, err = c.exchange(ctx, conn, t, key)
	}
	if err == nil {
		return reply, nil
	}
	if op, ok := errors.AsType[*net.OpError](err); ctx.Err() != nil || ok && op.Timeout() {
		return reply, fmt.Errorf("no reply within %s", units.Duration(c.timeout))
	} else if ok {
		return reply, op.Err // without the addresses, so that like failures count together
	}
	return reply, errors.New("no valid HTTP reply")
}

func (c *sideClient) dial(ctx context.Context) (net.Conn, error) {
	if c.target.Scheme == "https" {
		return (&tls.Dialer{Config: c.tls}).DialContext(ctx, "tcp", c.target.Address)
	}
	return new(net.Dialer).DialContext(ctx, "tcp", c.target.Address)
}

// exchange keeps the connection for another request, or closes it.
func (c *sideClient) exchange(ctx context.Context, conn net.Conn, t *http1.Template, key string) (http1.Reply, error) {
	stillOpen := context.AfterFunc(ctx, func() { _ = conn.Close() })
	reply, reusable, err := converse(conn, t, key)
	if stillOpen() && reusable {
		select {
		case c.idle <- conn:
			return reply, nil
		default:
		}
	}
	_ = conn.Close()
	return reply, err
}

// converse reads the whole reply: a cache may store nothing if its client leaves early.
func converse(conn net.Conn, t *http1.Template, key string) (reply http1.Reply, reusable bool, err error) {
	if _, err := conn.Write(t.Append(nil, key)); err != nil {
		return reply, false, err
	}
	var parser http1.Parser
	parser.Await(t)
	for buffer := make([]byte, 4<<10); ; {
		n, readErr := conn.Read(buffer)
		used, err := parser.Feed(buffer[:n])
		switch {
		case err != nil:
			return reply, false, err
		case parser.Done():
			return parser.Reply(), used == n && readErr == nil && parser.KeepAlive(), nil
		case errors.Is(readErr, io.EOF):
			return parser.Reply(), false, parser.End()
		case readErr != nil:
			return reply, false, readErr
		}
	}
}

// close must not run beside send.
func (c *sideClient) close() {
	for len(c.idle) > 0 {
		_ = (<-c.idle).Close()
	}
}

// leastGap keeps side requests to a rate that needs no consent.
func (c *sideClient) leastGap() time.Duration {
	if c.target.Loopback() {
		return 0
	}
	return time.Second / consentRate
}

// forEach calls do for 0 to count-1, up to width at once, and number i no
// sooner than i gaps from now. It stops early if ctx ends.
func forEach(ctx context.Context, count, width int, gap time.Duration, do func(i int)) {
	began := time.Now()
	var next atomic.Int64
	var workers sync.WaitGroup
	for range min(count, width) {
		workers.Go(func() {
			for i := next.Add(1) - 1; i < int64(count) && sleepUntil(ctx, began.Add(time.Duration(i)*gap)); i = next.Add(1) - 1 {
				do(int(i))
			}
		})
	}
	workers.Wait()
}

// sleepUntil reports whether the time came before ctx ended.
func sleepUntil(ctx context.Context, when time.Time) bool {
	select {
	case <-time.After(time.Until(when)):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
