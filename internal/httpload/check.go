package httpload

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strconv"
	"time"
)

const (
	// reservedDescriptors are left for files, listeners and the runtime.
	reservedDescriptors = 32
	// checkTimeout is how long a target has to accept a connection, and
	// checkGrace how long its other addresses have once one has.
	checkTimeout, checkGrace = 10 * time.Second, time.Second
)

// A route is how to reach the target.
type route struct {
	addresses   []string    // those that answered
	tls         *tls.Config // nil for http
	connectTime time.Duration
}

// Check reports whether the run can start: the largest burst fits in the
// open-file limit, and the target accepts a connection and any TLS handshake.
// It sends no request.
func Check(ctx context.Context, cfg Config) error {
	_, err := check(ctx, cfg)
	return err
}

func check(ctx context.Context, cfg Config) (route, error) {
	if err := checkDescriptors(max(cfg.Plan.LargestBurst, 1), descriptorLimit()); err != nil {
		return route{}, err
	}
	r, err := findRoute(ctx, cfg)
	if ctx.Err() != nil {
		return route{}, ctx.Err()
	}
	if err != nil {
		return route{}, explain(cfg.Target.Address, err)
	}
	return r, nil
}

func checkDescriptors(burst, limit int) error {
	if burst+reservedDescriptors <= limit {
		return nil
	}
	advised := (max(burst+burst/5, burst+2*reservedDescriptors) + 99) / 100 * 100
	return fmt.Errorf("cannot open %s connections: the open-file limit is %s; run `ulimit -n %d` first",
		withCommas(burst), withCommas(limit), advised)
}

func withCommas(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", withCommas(n/1000), n%1000)
}

func findRoute(ctx context.Context, cfg Config) (route, error) {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	host, port, err := net.SplitHostPort(cfg.Target.Address)
	if err != nil {
		return route{}, err
	}
	ips, err := net.DefaultResolver.LookupHost(ctx, host)
	if err != nil {
		return route{}, err
	}
	var r route
	if cfg.Target.Scheme == "https" {
		if r.tls = cfg.TLS.Clone(); r.tls == nil {
			r.tls = &tls.Config{}
		}
		if r.tls.ServerName == "" {
			r.tls.ServerName = host
		}
		r.tls.NextProtos = []string{"http/1.1"}
	}
	for _, ip := range ips {
		r.addresses = append(r.addresses, net.JoinHostPort(ip, port))
	}
	return r.answering(ctx)
}

// answering keeps the addresses that accept a connection. A name such as
// localhost often has one on which nothing listens.
func (r route) answering(ctx context.Context) (route, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	type answer struct {
		address string
		err     error
	}
	answers, began := make(chan answer), time.Now()
	for _, address := range r.addresses {
		go func() {
			w, _, err := r.connect(ctx, address)
			if err == nil {
				_ = w.Close()
			}
			answers <- answer{address, err}
		}()
	}
	found := route{tls: r.tls}
	var err error
	for range r.addresses {
		a := <-answers
		switch {
		case a.err == nil && found.addresses == nil:
			found.connectTime = time.Since(began)
			time.AfterFunc(checkGrace, cancel)
			fallthrough
		case a.err == nil:
			found.addresses = append(found.addresses, a.address)
		case !errors.Is(err, errHandshake): // which says more than a refusal elsewhere
			err = a.err
		}
	}
	if found.addresses == nil {
		return route{}, err
	}
	return found, nil
}

// connect returns the socket, and the stream over it that carries HTTP.
func (r route) connect(ctx context.Context, address string) (*wire, net.Conn, error) {
	dialer := net.Dialer{KeepAlive: -1}
	socket, err := dialer.DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, nil, err
	}
	w, err := newWire(socket.(*net.TCPConn))
	if err != nil {
		_ = socket.Close()
		return nil, nil, err
	}
	if r.tls == nil {
		return w, w, nil
	}
	stream := tls.Client(w, r.tls)
	if err := stream.HandshakeContext(ctx); err != nil {
		_ = socket.Close()
		return nil, nil, fmt.Errorf("%w: %w", errHandshake, err)
	}
	return w, stream, nil
}

// explain gives the place, the cause and the cure of a failure to connect.
func explain(address string, err error) error {
	cause, cure := causeOf(err), "check that the target is running, and that the host and port are right"
	if dns, ok := errors.AsType[*net.DNSError](err); ok {
		cause, cure = "cannot look up the name: "+dns.Err, "check its spelling"
	} else if bad, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		cause, cure = "its certificate is not trusted ("+bad.Err.Error()+")", "pass -k to accept it anyway"
	} else if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		cause, cure = "it does not speak TLS", "try http:// in place of https://"
	} else if isTimeout(err) {
		cause = fmt.Sprintf("no answer in %v", checkTimeout)
	} else if causes[errnoOf(err)] == "" {
		cause = err.Error()
	}
	return fmt.Errorf("cannot connect to %s: %s; %s", address, cause, cure)
}
