//go:build !unix

package testserver

import (
	"os/exec"
	"testing"
)

// dropRoot does nothing where there is no root.
func dropRoot(testing.TB, *exec.Cmd, ...string) {}
