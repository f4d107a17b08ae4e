//go:build !cgo || !amd64

package simd

import "github.com/troika/troika/kernels/internal/sortkey"

const absent = "simd: this build has no vector routines"

// Sets returns nothing, so the routines below are never called.
func Sets() []Set { return nil }

func Sort[W sortkey.Word](Set, []W, sortkey.Code[W], int, *Room) int { panic(absent) }

func Partition[W sortkey.Word](Set, []W, sortkey.Code[W], W) int { panic(absent) }

func Bounds[W sortkey.Word](Set, []W, sortkey.Code[W]) (least, most W) { panic(absent) }

func Monotone[W sortkey.Word](Set, []W, sortkey.Code[W]) bool { panic(absent) }

func Descend[W sortkey.Word](Set, []W, sortkey.Code[W], []W, []sortkey.Level, []W, []int) {
	panic(absent)
}

func Merge[W sortkey.Word](Set, []W, sortkey.Code[W], int, []W, []int) bool { panic(absent) }

func CountFlags(Set, []byte) int { panic(absent) }

func Filter[W sortkey.Word](Set, []W, []W, []byte) { panic(absent) }

func Total[W sortkey.Word](Set, []W) W { panic(absent) }

func Prefix[W sortkey.Word](Set, []W, []W, W) { panic(absent) }
