//go:build unix

package httpload

import (
	"math"
	"syscall"
)

// descriptorLimit is the open-file limit, which Go has already raised as far
// as it may.
func descriptorLimit() int {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil {
		return math.MaxInt32
	}
	return int(min(limit.Cur, math.MaxInt32))
}
