// Package nvidia reads the energy and locks the clocks of NVIDIA GPUs. It is
// the only package that links go-nvml, which needs cgo.
package nvidia

// A GPU is one card. Each GPU keeps NVML loaded until it is closed.
type GPU interface {
	// UUID is the card's, as CUDA gives it. NVML's indices are not CUDA's.
	UUID() string
	// Joules returns the energy since the driver was loaded.
	Joules() (float64, error)
	// Frequencies lists clocks to try, in rising MHz.
	Frequencies() []int
	// Set locks the clock, or at the highest frequency leaves it to the driver.
	Set(mhz int) error
	// Restore unlocks the clock. NVML cannot tell whether it was locked before.
	Restore() error
	Close() error
}
