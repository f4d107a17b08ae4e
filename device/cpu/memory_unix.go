//go:build unix

package cpu

import "golang.org/x/sys/unix"

// mapMemory maps zeroed pages. Sparse ones are not counted against the system's memory.
func mapMemory(bytes int, sparse bool) ([]byte, error) {
	flags := unix.MAP_PRIVATE | unix.MAP_ANON
	if sparse {
		flags |= noReserve
	}
	return unix.Mmap(-1, 0, bytes, unix.PROT_READ|unix.PROT_WRITE, flags)
}

func preferHugePages(b []byte) { _ = unix.Madvise(b, adviseHuge) } // small pages are only slower

func releaseMemory(b []byte) { _ = unix.Madvise(b, unix.MADV_DONTNEED) } // keeping them is harmless

func unmapMemory(b []byte) { _ = unix.Munmap(b) } // fails only for a range that is not mapped
