package clocks

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

const (
	// watcherName is the watcher's first argument. Its second is the journal.
	watcherName = "troika-clock-watcher"
	ready       = "watching\n"
	startWithin = 30 * time.Second
)

// The watcher is the program itself, so that there is nothing to install. It
// leaves from here, before the program's main or any package that imports energy starts.
func init() {
	if len(os.Args) == 2 && os.Args[0] == watcherName {
		if err := watch(os.Args[1]); err != nil {
			fmt.Fprintf(os.Stderr, "%s: %v\n", watcherName, err)
			os.Exit(1)
		}
		os.Exit(0)
	}
}

func watch(journal string) error {
	// A service manager signals every process of a service at once.
	signal.Ignore(syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGPIPE)
	if err := checkOwner(filepath.Dir(journal)); err != nil {
		return err
	}
	fmt.Print(ready)
	_, _ = io.Copy(io.Discard, os.Stdin) // until the holder is gone
	_, err := replay(journal)
	return err
}

// startWatcher returns once the watcher is safe from signals. stop waits for it to end.
func startWatcher(journal string, lock *os.File) (stop func() error, err error) {
	cmd := &exec.Cmd{
		Path: "/proc/self/exe", Args: []string{watcherName, journal}, Stderr: os.Stderr,
		ExtraFiles: []*os.File{lock}, SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	alive, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, err
	}
	stop = func() error { return errors.Join(alive.Close(), cmd.Wait()) }
	timer := time.AfterFunc(startWithin, func() { _ = cmd.Process.Kill() })
	defer timer.Stop()
	var said strings.Builder // other packages' init functions may print first
	for !strings.HasSuffix(said.String(), ready) {
		if _, err := io.CopyN(&said, out, 1); err != nil {
			return nil, errors.Join(errors.New("it ended before it was ready"), stop())
		}
	}
	return stop, nil
}

// checkOwner refuses a folder in which another user could plant a journal,
// since a journal says what to write.
func checkOwner(dir string) error {
	info, err := os.Stat(dir)
	if err != nil {
		return err
	}
	if int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() || info.Mode().Perm()&0o022 != 0 {
		return fmt.Errorf("%s must belong to this user, and be writable by no other; run as its owner or set TROIKA_ENERGY_DIR", dir)
	}
	return nil
}

// lockJournal takes a journal's lock, which lasts until every copy of the file is closed.
func lockJournal(journal string) (*os.File, error) {
	dir := filepath.Dir(journal)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, fmt.Errorf("%w; run as root or set TROIKA_ENERGY_DIR", err)
	}
	if err := checkOwner(dir); err != nil {
		return nil, err
	}
	path := strings.TrimSuffix(journal, journalSuffix) + ".lock"
	lock, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err = syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
		err = fmt.Errorf("%w (%s is locked); it is restored when that program ends", ErrHeld, path)
	}
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return lock, nil
}
