//go:build !linux

package testserver

import "os/exec"

// endWithTest does nothing: only Linux can tie a process's life to its parent's.
func endWithTest(*exec.Cmd) {}
