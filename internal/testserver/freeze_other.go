//go:build !unix

package testserver

// Freeze skips the test: only Unix can halt a process.
func (s *StoreServer) Freeze() (thaw func()) {
	s.t.Skip("freezing a server needs SIGSTOP")
	return nil
}
