package memory

import (
	"fmt"
	"math"
	"os"
	"runtime"
	"syscall"
)

// threadSpace is the address space that the C library takes for each thread.
const threadSpace = 72 << 20

// room is the least of the machine's memory, the container's, and what is left
// under `ulimit -v`.
func room() int64 {
	least := int64(math.MaxInt64)
	var machine syscall.Sysinfo_t
	if syscall.Sysinfo(&machine) == nil {
		least = int64(machine.Totalram) * int64(machine.Unit)
	}
	if container, ok := firstNumber("/sys/fs/cgroup/memory.max"); ok {
		least = min(least, container)
	}
	var space syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_AS, &space) == nil && space.Cur < math.MaxInt64 {
		pages, _ := firstNumber("/proc/self/statm")
		left := int64(space.Cur) - pages*int64(os.Getpagesize())
		least = min(least, max(left-threadSpace*int64(runtime.GOMAXPROCS(0)+2), left/2))
	}
	return least
}

func firstNumber(path string) (number int64, ok bool) {
	text, err := os.ReadFile(path)
	if err == nil {
		_, err = fmt.Sscan(string(text), &number)
	}
	return number, err == nil
}
