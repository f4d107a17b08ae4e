package harness

import (
	"encoding/binary"
	"unsafe"
)

// Checksum digests the bits of slices of numbers, in order. It equals
// peer_checksum in peer.h, applied to each slice in turn starting from 0.
func Checksum[T any](parts ...[]T) uint64 {
	var h uint64
	mix := func(word uint64) {
		h = (h ^ word) * 0x9e3779b97f4a7c15
		h ^= h >> 32
		h++ // or a run of zeros would leave no trace
	}
	for _, part := range parts {
		var elem T
		raw := unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(part))), len(part)*int(unsafe.Sizeof(elem)))
		for ; len(raw) >= 8; raw = raw[8:] {
			mix(binary.LittleEndian.Uint64(raw))
		}
		for _, c := range raw {
			mix(uint64(c))
		}
	}
	return h
}
