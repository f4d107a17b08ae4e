//go:build !cgo || !(amd64 || (arm64 && unix))

package ceiling

import "unsafe"

// Go's own loops come nowhere near the ceilings.
const canMeasure = false

func readAndEvict(unsafe.Pointer, int) float64   { return 0 }
func updateAndEvict(unsafe.Pointer, int) float64 { return 0 }
func update(unsafe.Pointer, int, int) float64    { return 0 }
func arithmetic(int) float64                     { return 0 }
