package httpload

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// preciseAlarm waits on a timerfd through Go's poller. That is on time to some
// tens of microseconds, and unlike nanosleep leaves the core to the readers.
type preciseAlarm struct {
	fd     int
	file   *os.File
	expiry [8]byte
}

func newAlarm() alarm {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return plainAlarm{} // the lag will show it
	}
	return &preciseAlarm{fd: fd, file: os.NewFile(uintptr(fd), "timerfd")}
}

func (a *preciseAlarm) sleep(d time.Duration) {
	// A zero would disarm the timer.
	err := unix.TimerfdSettime(a.fd, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(max(1, int64(d)))}, nil)
	if err == nil {
		_, err = a.file.Read(a.expiry[:])
	}
	if err != nil {
		time.Sleep(d)
	}
}

func (a *preciseAlarm) close() { _ = a.file.Close() }
