package httpload

import (
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The calls here are raw, which keeps the Go scheduler out of them. A loop has
// a processor of its own to hold, and its timer ends every wait within a tick.

func sendNow(fd int32, data []byte) (int, unix.Errno) {
	n, _, errno := unix.RawSyscall6(unix.SYS_SENDTO, uintptr(fd),
		uintptr(unsafe.Pointer(unsafe.SliceData(data))), uintptr(len(data)), unix.MSG_NOSIGNAL, 0, 0)
	if errno != 0 {
		return 0, errno
	}
	return int(n), 0
}

func pollNow(fds []unix.PollFd) {
	var noWait unix.Timespec
	for errno := unix.EINTR; errno == unix.EINTR; {
		_, _, errno = unix.RawSyscall6(unix.SYS_PPOLL,
			uintptr(unsafe.Pointer(unsafe.SliceData(fds))), uintptr(len(fds)), uintptr(unsafe.Pointer(&noWait)), 0, 0, 0)
	}
}

func epollWait(set int, events []unix.EpollEvent, timeoutMillis int) []unix.EpollEvent {
	n, _, errno := unix.RawSyscall6(unix.SYS_EPOLL_PWAIT, uintptr(set),
		uintptr(unsafe.Pointer(unsafe.SliceData(events))), uintptr(len(events)), uintptr(timeoutMillis), 0, 0)
	if errno != 0 {
		return nil
	}
	return events[:n]
}

// A reader holds the one buffer that all of a loop's links are read into.
type reader struct {
	message unix.Msghdr
	vector  unix.Iovec
	control struct {
		header unix.Cmsghdr
		stamp  unix.Timespec
	}
	buffer [largeBuffer]byte
}

// read also gives the Unix time, in nanoseconds, at which the last of the data
// reached this machine, or 0 if the kernel does not say.
func (r *reader) read(fd int32) (data []byte, stamp int64, errno unix.Errno) {
	r.vector.Base = &r.buffer[0]
	r.vector.SetLen(len(r.buffer))
	r.message.Iov, r.message.Iovlen = &r.vector, 1
	r.message.Control = (*byte)(unsafe.Pointer(&r.control))
	r.message.SetControllen(int(unsafe.Sizeof(r.control)))
	n, _, errno := unix.RawSyscall(unix.SYS_RECVMSG, uintptr(fd), uintptr(unsafe.Pointer(&r.message)), 0)
	if errno != 0 {
		return nil, 0, errno
	}
	if r.message.Controllen > 0 && r.control.header.Type == unix.SCM_TIMESTAMPNS {
		stamp = r.control.stamp.Nano()
	}
	return r.buffer[:n], stamp, 0
}

// A timer is a timerfd. Unlike a timeout it has no slack, and another thread can
// make it ring.
type timer int

func newTimer(set int) (timer, error) {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_CLOEXEC)
	if err != nil {
		return 0, err
	}
	if err := unix.EpollCtl(set, unix.EPOLL_CTL_ADD, fd, &unix.EpollEvent{Events: unix.EPOLLIN}); err != nil {
		_ = unix.Close(fd)
		return 0, err
	}
	return timer(fd), nil
}

// set also forgets that the timer has rung.
func (t timer) set(d time.Duration) {
	spec := unix.ItimerSpec{Value: unix.NsecToTimespec(int64(d))}
	_, _, _ = unix.RawSyscall6(unix.SYS_TIMERFD_SETTIME, uintptr(t), 0, uintptr(unsafe.Pointer(&spec)), 0, 0, 0)
}

func (t timer) ring() { t.set(1) }

func (t timer) wait() {
	var rings uint64
	_, _, _ = unix.RawSyscall(unix.SYS_READ, uintptr(t), uintptr(unsafe.Pointer(&rings)), unsafe.Sizeof(rings))
}
