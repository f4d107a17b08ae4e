package energy

import (
	"fmt"

	"github.com/troika/troika/energy/internal/clocks"
)

// ErrHeld is wrapped when another program, or another part of this one, holds a clock.
var ErrHeld = clocks.ErrHeld

// A Clock is a frequency that the program has the right to set.
type Clock interface {
	// Frequencies lists what it can be set to, in rising MHz. The highest is its normal state.
	Frequencies() []int
	Set(mhz int) error
	// Close restores the former settings, and gives up the right.
	Close() error
}

// HoldCPU takes hold of the clocks of all CPUs, through cpufreq. It needs Linux
// and root.
//
// The former settings come back on Close, and otherwise when the process ends
// in any way: a second process waits for that. It is a copy of the program, in
// which the init functions of packages that do not import energy may run again.
func HoldCPU(opts ...Option) (Clock, error) {
	return held(clocks.CPU(newOptions(opts).sysfs))
}

// HoldGPU is [HoldCPU] for the NVIDIA GPU with a UUID, or with "" for the only
// one. NVML cannot tell whether a clock is locked, so holding it clears any
// earlier lock, and it is left unlocked.
func HoldGPU(uuid string) (Clock, error) { return held(clocks.GPU(uuid)) }

func held(h *clocks.Hold, err error) (Clock, error) {
	if err != nil {
		return nil, fmt.Errorf("energy: %w", err)
	}
	return h, nil
}

// Restore puts back the clocks of any program that died together with its
// watcher, and names them. It leaves those of running programs, with [ErrHeld].
func Restore() (restored []string, err error) { return clocks.Restore() }
