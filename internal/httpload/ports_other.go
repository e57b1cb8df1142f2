//go:build !linux

package httpload

// localPorts is not known here, so a shortage shows only as dropped requests.
func localPorts() int { return 0 }
