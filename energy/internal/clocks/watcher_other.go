//go:build !linux

package clocks

import (
	"errors"
	"os"
)

var errNotLinux = errors.New("clocks can be set only on Linux")

func lockJournal(string) (*os.File, error) { return nil, errNotLinux }

func startWatcher(string, *os.File) (func() error, error) { return nil, errNotLinux }
