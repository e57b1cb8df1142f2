package run

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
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
	target   http1.Target
	template *http1.Template
	tls      *tls.Config
	timeout  time.Duration
	idle     chan net.Conn
}

func newSideClient(target http1.Target, template *http1.Template, options Options) *sideClient {
	return &sideClient{target, template, options.TLS, options.Scenario.Client.Timeout, make(chan net.Conn, sideWidth)}
}

// send returns the status of a complete reply. Its errors quote nothing that
// was sent or received.
func (c *sideClient) send(ctx context.Context, key string) (status int, err error) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	select {
	case conn := <-c.idle:
		if status, err = c.exchange(ctx, conn, key); err == nil {
			return status, nil
		}
		// The server may have closed it while it was idle.
	default:
	}
	conn, err := c.dial(ctx)
	if err == nil {
		status, err = c.exchange(ctx, conn, key)
	}
	if err == nil {
		return status, nil
	}
	if op, ok := errors.AsType[*net.OpError](err); ctx.Err() != nil || ok && op.Timeout() {
		return 0, fmt.Errorf("no reply within %s", units.Duration(c.timeout))
	} else if ok {
		return 0, op.Err // without the addresses, so that like failures count together
	}
	return 0, errors.New("no valid HTTP reply")
}

func (c *sideClient) dial(ctx context.Context) (net.Conn, error) {
	if c.target.Scheme == "https" {
		return (&tls.Dialer{Config: c.tls}).DialContext(ctx, "tcp", c.target.Address)
	}
	return new(net.Dialer).DialContext(ctx, "tcp", c.target.Address)
}

// exchange keeps the connection for another request, or closes it.
func (c *sideClient) exchange(ctx context.Context, conn net.Conn, key string) (int, error) {
	stillOpen := context.AfterFunc(ctx, func() { _ = conn.Close() })
	status, reusable, err := c.converse(conn, key)
	if stillOpen() && reusable {
		select {
		case c.idle <- conn:
			return status, nil
		default:
		}
	}
	_ = conn.Close()
	return status, err
}

func (c *sideClient) converse(conn net.Conn, key string) (status int, reusable bool, err error) {
	if _, err := conn.Write(c.template.Append(nil, key)); err != nil {
		return 0, false, err
	}
	var asked http.Request
	if c.template.IsHead() {
		asked.Method = http.MethodHead
	}
	for reader := bufio.NewReader(conn); status < http.StatusOK; { // past any early hints
		reply, err := http.ReadResponse(reader, &asked)
		if err != nil {
			return 0, false, err
		}
		// A cache may store nothing if its client leaves early.
		if _, err := io.Copy(io.Discard, reply.Body); err != nil {
			return 0, false, err
		}
		status, reusable = reply.StatusCode, !reply.Close && reply.Body.Close() == nil
	}
	return status, reusable, nil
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
