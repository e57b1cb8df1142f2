//go:build unix

package kube

import (
	"os/exec"
	"syscall"
)

// detach keeps the terminal's Ctrl-C from cmd.
func detach(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} }
