//go:build !cgo || !linux

package nvidia

import "errors"

// Find returns the GPUs.
var Find = func() ([]GPU, error) {
	return nil, errors.New("NVML is read only on Linux, in a build with cgo")
}
