// Package sysfs reads energy counters and caps processor clocks through the
// files of Linux's powercap and cpufreq frameworks.
package sysfs

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

func readText(dir, name string) (string, error) {
	data, err := os.ReadFile(filepath.Join(dir, name))
	return strings.TrimSpace(string(data)), err
}

func readNumber(dir, name string) (int64, error) {
	text, err := readText(dir, name)
	if err != nil {
		return 0, err
	}
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < 0 {
		return 0, fmt.Errorf("%s holds %q, which is not a count", filepath.Join(dir, name), text)
	}
	return n, nil
}

// writeNumber sets an attribute, and never creates one. Tests replace it with
// one that refuses what the kernel would.
var writeNumber = func(dir, name string, n int64) error {
	f, err := os.OpenFile(filepath.Join(dir, name), os.O_WRONLY|os.O_TRUNC, 0)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(f, n)
	return errors.Join(err, f.Close())
}
