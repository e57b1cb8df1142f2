// Package live runs a stack, or its origin alone, in real time behind HTTP.
package live

import (
	"io"
	"log"
	"net"
	"net/http"
)

// Serve answers on the listener in the background. It sets no limit on
// connections and no timeout, since either would reshape the herd that it is
// there to see. stop closes the listener and every connection.
func Serve(listener net.Listener, handler http.Handler) (stop func()) {
	server := &http.Server{
		Handler:                      handler,
		ErrorLog:                     log.New(io.Discard, "", 0),
		DisableGeneralOptionsHandler: true, // the handler sees every call
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		_ = server.Serve(listener) // retries what can be retried, and ends with stop
	}()
	return func() {
		_ = server.Close()
		<-done
	}
}
