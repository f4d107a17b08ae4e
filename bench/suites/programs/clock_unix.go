//go:build unix

package programs

import (
	"syscall"
	"time"
)

// processTime returns the CPU time that the process has used.
func processTime() (time.Duration, error) {
	var used syscall.Rusage
	err := syscall.Getrusage(syscall.RUSAGE_SELF, &used)
	return time.Duration(used.Utime.Nano() + used.Stime.Nano()), err
}
