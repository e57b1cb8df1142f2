//go:build unix

package testserver

import (
	"os"
	"os/exec"
	"syscall"
	"testing"
)

// dropRoot runs a program that refuses root as nobody, who is given the paths.
func dropRoot(t testing.TB, cmd *exec.Cmd, paths ...string) {
	t.Helper()
	const nobody = 65534
	if os.Geteuid() != 0 {
		return
	}
	for _, path := range paths {
		if err := os.Chown(path, nobody, nobody); err != nil {
			t.Fatal(err)
		}
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
}
