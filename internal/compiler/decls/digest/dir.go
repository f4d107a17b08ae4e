package digest

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// Build describes how a program was built.
type Build struct {
	Time  time.Time // a file that is newer may not be as it was
	Tag   func(string) bool
	Tests bool // it includes the package's tests
}

// Read returns the files in dir that b includes, less the generator's own.
func Read(dir string, b Build) (*Package, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	p := &Package{}
	for _, entry := range entries {
		name := entry.Name()
		isTest := strings.HasSuffix(name, "_test.go")
		if entry.IsDir() || !IsSource(name) || isTest && !b.Tests || strings.HasPrefix(name, "troika_gen.") {
			continue
		}
		src, changed, err := readFile(filepath.Join(dir, name))
		if err != nil {
			return nil, err
		}
		newer := changed.After(b.Time)
		if needs := Constraint(name, src); needs != nil && !needs.Eval(b.Tag) || Generated(src) {
			src = nil // if it is newer, it may have been included then
		}
		p.Add(src, newer)
	}
	return p, nil
}

// readFile also returns a time that is not before the change that made src.
func readFile(path string) (src []byte, changed time.Time, err error) {
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // which spares os four system calls
	if err != nil {
		return nil, changed, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return nil, changed, err
	}
	src = make([]byte, info.Size())
	if _, err = io.ReadFull(f, src); err == nil {
		info, err = f.Stat()
	}
	if err != nil {
		return nil, changed, err
	}
	return src, info.ModTime(), nil
}
