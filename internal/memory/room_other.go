//go:build !linux

package memory

import "math"

// room is unknown here, so only GOMEMLIMIT sets a limit.
func room() int64 { return math.MaxInt64 }
