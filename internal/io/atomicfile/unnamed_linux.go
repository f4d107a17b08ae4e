package atomicfile

import (
	"io/fs"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// openUnnamed makes a file with no name on dir's file system, if that can be done.
// Tests replace it.
var openUnnamed = func(dir string, perm fs.FileMode) (*os.File, error) {
	file, err := os.OpenFile(dir, os.O_WRONLY|unix.O_TMPFILE, perm)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(pathOf(file)); err != nil { // without /proc it could never get a name
		_ = file.Close()
		return nil, err
	}
	return file, nil
}

// pathOf returns a path by which this process can open an unnamed file.
func pathOf(file *os.File) string { return "/proc/self/fd/" + strconv.Itoa(int(file.Fd())) }

// link gives an unnamed file a name that is not in use.
func link(file *os.File, path string) error {
	if err := unix.Linkat(unix.AT_FDCWD, pathOf(file), unix.AT_FDCWD, path, unix.AT_SYMLINK_FOLLOW); err != nil {
		return &fs.PathError{Op: "link", Path: path, Err: err}
	}
	return nil
}

// writerByLease asks after a writer whose lock, if it took one, may not show here.
// Linux grants a lease only on a file that nobody has open for writing. That covers
// just this machine, so the answer counts on local file systems alone.
func writerByLease(file *os.File) writer {
	var system unix.Statfs_t
	if writerByLock(file) == alive {
		return alive
	} else if unix.Fstatfs(int(file.Fd()), &system) != nil {
		return unknown
	}
	switch system.Type {
	case unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.TMPFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC:
		if _, err := unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_RDLCK); err == nil {
			return dead
		}
	}
	return unknown
}
