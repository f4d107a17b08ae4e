//go:build unix

package cpu

import "golang.org/x/sys/unix"

func mapMemory(bytes int) ([]byte, error) {
	b, err := unix.Mmap(-1, 0, bytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err == nil {
		_ = unix.Madvise(b, adviseHuge) // small pages are only slower
	}
	return b, err
}

func unmapMemory(b []byte) { _ = unix.Munmap(b) } // fails only for a range that is not mapped
