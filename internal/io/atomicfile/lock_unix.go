//go:build linux || darwin

package atomicfile

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// lock marks a file as having a live writer, until unlock is called or the process
// dies. The lock has a descriptor of its own, so the file may be closed first.
func lock(file *os.File) (unlock func()) {
	fd, err := unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return func() {}
	}
	for errors.Is(unix.Flock(fd, unix.LOCK_EX), unix.EINTR) { // where there are no locks, a sweep goes by age
	}
	return func() { _ = unix.Close(fd) }
}

// writerByLock asks after a writer that would have called lock.
func writerByLock(file *os.File) writer {
	switch err := unix.Flock(int(file.Fd()), unix.LOCK_SH|unix.LOCK_NB); {
	case err == nil:
		return dead
	case errors.Is(err, unix.EWOULDBLOCK):
		return alive
	}
	return unknown
}

// closeAndRemove removes first, so that a writer which is waiting for the lock finds the name gone.
func closeAndRemove(file *os.File) { _, _ = os.Remove(file.Name()), file.Close() }
