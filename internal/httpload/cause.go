package httpload

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"syscall"

	"github.com/stampede/stampede/internal/http1"
)

// errHandshake marks an error as coming from the TLS handshake.
var errHandshake = errors.New("TLS handshake failed")

// Windows reports these by Winsock's numbers, which no other system uses.
var (
	causes = map[syscall.Errno]string{
		syscall.ECONNREFUSED: "connection refused", 10061: "connection refused",
		syscall.ECONNRESET: "connection reset", 10054: "connection reset",
		syscall.ECONNABORTED: "connection reset", 10053: "connection reset",
		syscall.EPIPE:        "connection reset",
		syscall.EHOSTUNREACH: "host unreachable", 10065: "host unreachable",
		syscall.ENETUNREACH: "network unreachable", 10051: "network unreachable",
	}
	shortages = map[syscall.Errno]string{
		syscall.EMFILE: "descriptors", 10024: "descriptors",
		syscall.ENFILE:        "descriptors",
		syscall.ENOSPC:        "descriptors", // epoll may watch no more
		syscall.EADDRNOTAVAIL: "ports", 10049: "ports",
		syscall.EADDRINUSE: "ports", 10048: "ports",
		syscall.ENOBUFS: "memory", 10055: "ports",
		syscall.ENOMEM: "memory",
	}
)

// causeOf names a failure in a few words. The set of names is small and fixed,
// so counts by cause stay bounded and quote nothing from the wire.
func causeOf(err error) string {
	if reply, ok := errors.AsType[http1.ReplyError](err); ok {
		return string(reply)
	}
	if cause := causes[errnoOf(err)]; cause != "" {
		return cause
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return "certificate not trusted"
	}
	switch {
	case errors.Is(err, errHandshake):
		return errHandshake.Error()
	case errors.Is(err, io.ErrUnexpectedEOF):
		return string(http1.ErrCutOff)
	}
	return "connection error"
}

// shortageOf names what the generator ran out of, or is empty if err is not
// its own fault.
func shortageOf(err error) string { return shortages[errnoOf(err)] }

func errnoOf(err error) syscall.Errno {
	errno, _ := errors.AsType[syscall.Errno](err)
	return errno
}

func isTimeout(err error) bool {
	netErr, ok := errors.AsType[net.Error](err)
	return ok && netErr.Timeout()
}
