package testserver

import (
	"net"
	"os"
	"os/exec"
	"testing"
)

// A StoreServer is a running Redis or memcached.
type StoreServer struct {
	Addr string // host:port
	URL  string // as --store takes it, with no password

	t       testing.TB
	process *os.Process
	stop    func()
}

// Redis starts an empty redis-server that saves nothing, until the test ends.
// Further arguments go to the server, such as "--requirepass", "secret".
func Redis(t testing.TB, args ...string) *StoreServer {
	t.Helper()
	program := Require(t, "redis-server", "redis-server")
	return startStore(t, "redis", func(host, port string) *exec.Cmd {
		return exec.Command(program, append([]string{"--bind", host, "--port", port, "--dir", Dir(t), "--save", ""}, args...)...)
	})
}

// Memcached starts an empty memcached, until the test ends. Further arguments
// go to the server.
func Memcached(t testing.TB, args ...string) *StoreServer {
	t.Helper()
	program := Require(t, "memcached", "memcached")
	return startStore(t, "memcached", func(host, port string) *exec.Cmd {
		// Root must name a user, and a change of user would undo endWithTest.
		// For anyone else, -u is ignored.
		return exec.Command(program, append([]string{"-l", host, "-p", port, "-U", "0", "-t", "2", "-u", "root"}, args...)...)
	})
}

func startStore(t testing.TB, scheme string, command func(host, port string) *exec.Cmd) *StoreServer {
	t.Helper()
	addr := FreeAddr(t)
	host, port, err := net.SplitHostPort(addr)
	if err != nil {
		t.Fatal(err)
	}
	cmd := command(host, port)
	stop := Start(t, cmd, addr)
	s := &StoreServer{Addr: addr, URL: scheme + "://" + addr, t: t, process: cmd.Process, stop: stop}
	t.Cleanup(s.Kill) // asked nicely, memcached takes a second and a frozen server never answers
	return s
}

// Kill ends the server as a crash would, and returns once it is gone. Any
// goroutine may call it.
func (s *StoreServer) Kill() {
	_ = s.process.Kill() // does nothing once it has exited
	s.stop()
}
