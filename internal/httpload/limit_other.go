//go:build !unix

package httpload

import "math"

func descriptorLimit() int { return math.MaxInt32 }
