package gemm

import (
	"unsafe"

	"golang.org/x/sys/cpu"
)

func vectorUnits() (all []unit) {
	if cpu.X86.HasAVX512F {
		all = append(all, unit{"avx512", 256, avx512Tile32, avx512Tile64, avx512Slim32, avx512Slim64, avx2Thin32, avx2Thin64})
	}
	if cpu.X86.HasAVX2 && cpu.X86.HasFMA {
		all = append(all, unit{name: "avx2", bytes: 64, tile32: avx2Tile32, tile64: avx2Tile64, thin32: avx2Thin32, thin64: avx2Thin64})
	}
	return all
}

//go:noescape
func avx512Tile32(c unsafe.Pointer, cStride int, a unsafe.Pointer, aStride int, panel unsafe.Pointer, depth int, fresh bool)

//go:noescape
func avx512Tile64(c unsafe.Pointer, cStride int, a unsafe.Pointer, aStride int, panel unsafe.Pointer, depth int, fresh bool)

//go:noescape
func avx2Tile32(c unsafe.Pointer, cStride int, a unsafe.Pointer, aStride int, panel unsafe.Pointer, depth int, fresh bool)

//go:noescape
func avx2Tile64(c unsafe.Pointer, cStride int, a unsafe.Pointer, aStride int, panel unsafe.Pointer, depth int, fresh bool)

//go:noescape
func avx512Slim32(c unsafe.Pointer, cStride int, a unsafe.Pointer, aStride int, b unsafe.Pointer, bStride, rows, columns, depth int, fresh bool)

//go:noescape
func avx512Slim64(c unsafe.Pointer, cStride int, a unsafe.Pointer, aStride int, b unsafe.Pointer, bStride, rows, columns, depth int, fresh bool)

//go:noescape
func avx2Thin32(c unsafe.Pointer, cStride int, a unsafe.Pointer, aStride int, b unsafe.Pointer, bStride, rows, columns, depth int, fresh bool)

//go:noescape
func avx2Thin64(c unsafe.Pointer, cStride int, a unsafe.Pointer, aStride int, b unsafe.Pointer, bStride, rows, columns, depth int, fresh bool)
