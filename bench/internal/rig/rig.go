// Package rig holds what the suites that drive the runtime have in common.
package rig

import (
	"math"
	"sync"

	"github.com/troika/troika/bench/internal/harness"
	"github.com/troika/troika/hybrid"
)

// Open opens the devices given in the form of TROIKA_DEVICES.
func Open(devices string) (rt *hybrid.Runtime, err error) {
	err = harness.WithEnv("TROIKA_DEVICES", devices, func() error {
		rt, err = hybrid.Open()
		return err
	})
	return rt, err
}

// OnCPU returns a case that has a runtime with no GPU, so that Troika and its
// peers use the same cores.
func OnCPU(name string, run func(b *harness.B, rt *hybrid.Runtime) error) harness.Case {
	return harness.Case{Name: name, Run: func(b *harness.B) error {
		rt, err := Open("cpu")
		if err != nil {
			return err
		}
		defer rt.Close()
		return run(b, rt)
	}}
}

// Noise returns element i of the input with the given seed: a multiple of 2⁻²⁰
// in [1, 2), which float32 holds exactly. It equals peer_noise in peer.h.
func Noise(seed, i int) float64 {
	h := (uint64(i) + uint64(seed)<<40) * 0x9e3779b97f4a7c15
	h = (h ^ h>>32) * 0x9e3779b97f4a7c15
	return 1 + float64(h>>44)/(1<<20)
}

// Fuses reports whether this build of Go fuses multiply-adds, which gives plain
// Go other bits than Troika's.
func Fuses() bool { return fuses(1+0x1p-30, 1-0x1p-30, -1) }

//go:noinline
func fuses(a, b, c float64) bool { return a*b+c == math.FMA(a, b, c) }

// Parallel cuts lo to hi into equal parts and calls f on a goroutine for each.
func Parallel(parts, lo, hi int, f func(part, lo, hi int)) {
	var wg sync.WaitGroup
	for i := range parts {
		wg.Go(func() { f(i, lo+(hi-lo)*i/parts, lo+(hi-lo)*(i+1)/parts) })
	}
	wg.Wait()
}
