//go:build !linux

package atomicfile

import (
	"errors"
	"io/fs"
	"os"
)

// Only Linux has unnamed files and leases.

var openUnnamed = func(string, fs.FileMode) (*os.File, error) { return nil, errors.ErrUnsupported }

func pathOf(file *os.File) string { return file.Name() }

func link(*os.File, string) error { return errors.ErrUnsupported }

func writerByLease(*os.File) writer { return unknown }
