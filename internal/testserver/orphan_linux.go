package testserver

import (
	"os/exec"
	"syscall"
)

// endWithTest stops the server even if the test panics or times out, when no
// cleanup runs.
func endWithTest(cmd *exec.Cmd) {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Pdeathsig = syscall.SIGINT
}
