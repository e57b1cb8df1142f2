//go:build unix

package testserver

import "syscall"

// Freeze halts the server with its connections open, until thaw is called.
func (s *StoreServer) Freeze() (thaw func()) {
	s.t.Helper()
	if err := s.process.Signal(syscall.SIGSTOP); err != nil {
		s.t.Fatal(err)
	}
	// The signal is sent before every thread has heeded it.
	_, _ = syscall.Wait4(s.process.Pid, nil, syscall.WUNTRACED, nil)
	return func() { _ = s.process.Signal(syscall.SIGCONT) }
}
