//go:build !cgo || !amd64

package bins

import "unsafe"

const hasVectors = false

func (*windows) round(int, int, unsafe.Pointer) int { return 0 }
