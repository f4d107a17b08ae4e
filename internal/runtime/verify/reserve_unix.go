//go:build unix

package verify

import "golang.org/x/sys/unix"

// reserve returns zeros of which few pages will be touched.
func reserve(bytes int) ([]byte, error) {
	return unix.Mmap(-1, 0, bytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
}

func release(memory []byte) { _ = unix.Munmap(memory) } // fails only for a range that is not mapped
