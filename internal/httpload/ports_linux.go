package httpload

import (
	"fmt"
	"os"
)

// localPorts is how many ports the kernel picks from, or 0 if it does not say.
func localPorts() int {
	text, _ := os.ReadFile("/proc/sys/net/ipv4/ip_local_port_range")
	var low, high int
	if _, err := fmt.Sscan(string(text), &low, &high); err != nil {
		return 0
	}
	return high - low + 1
}
