package conformance

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/device"
	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/runtime/engine"
	"github.com/troika/troika/internal/testsupport/cudatest"
	"github.com/troika/troika/internal/testsupport/simdev"
	"github.com/troika/troika/internal/testsupport/testenv/accel"
)

var (
	trialCount = flag.Int("trials", 10, "sets of arguments for each kernel")
	patient    = flag.Bool("patient", false, "run every kernel on PoCL, which takes seconds to compile each")
)

// Case is one kernel.
type Case struct {
	Name   string
	Over   any // its constructor
	Rank   int
	Params string // their names, with spaces between
	Reduce string // as in its directive

	trials []*trial
}

// shares reports whether the kernel's points may meet.
func (c Case) shares() bool { return strings.Contains(c.Params, " shared") }

// Suite is a package of kernels. Package twin writes it.
type Suite struct {
	Kernels []*abi.Kernel // the very ones that the constructors use
	Oracles map[string]any
	Cases   []Case
	Elems   []Elem
}

// Run compares each kernel with its oracle on every back end. With -short it
// runs fewer trials, and leaves out the devices that must compile.
func (s Suite) Run(t *testing.T) {
	// Without these, each shape of launch would be another compile.
	t.Setenv("TROIKA_TUNE", "off")
	t.Setenv("POCL_WORK_GROUP_SPECIALIZATION", "0")
	count := *trialCount
	if testing.Short() {
		count = min(count, 5)
	}
	for i := range s.Cases {
		c := &s.Cases[i]
		for number := range count {
			c.trials = append(c.trials, newTrial(*c, reflect.ValueOf(s.Oracles[c.Name]), number))
		}
		assert.True(t, slices.ContainsFunc(c.trials, func(tr *trial) bool { return len(tr.panics) == 0 }), "%s panics in every trial", c.Name)
	}
	t.Run("cpu", s.onCPU)
	t.Run("sim", s.onSimulated)
	if testing.Short() {
		return
	}
	var cuda sync.Map // kernel names by source
	accel.EachFound(t, func(t *testing.T, found device.Found) { s.onAccelerator(t, found, &cuda) })
	t.Run("nvrtc", func(t *testing.T) { s.checkPTX(t, &cuda) })
}

func (s Suite) each(t *testing.T, f func(t *testing.T, c Case)) {
	for _, c := range s.Cases {
		t.Run(c.Name, func(t *testing.T) { f(t, c) })
	}
}

func open(t *testing.T, shares map[string]float64, opts ...hybrid.Option) target {
	var list []string
	for _, id := range slices.Sorted(maps.Keys(shares)) {
		list = append(list, fmt.Sprint(id, "=", shares[id]))
	}
	rt, err := hybrid.Open(append(opts, hybrid.WithDevices(strings.Join(list, ",")))...)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, rt.Close()) })
	return target{rt, shares}
}

// checkAll stops at the first trial that fails.
func (s Suite) checkAll(t *testing.T, on target, c Case, variant string) {
	for _, tr := range c.trials {
		if !s.check(t, on, c, tr, variant) {
			return
		}
	}
}

// onCPU runs the Go loops and each vector loop, by leaving the runtime no other.
func (s Suite) onCPU(t *testing.T) {
	s.each(t, func(t *testing.T, c Case) {
		k := s.Kernels[slices.IndexFunc(s.Kernels, func(k *abi.Kernel) bool { return k.Name == c.Name })]
		all, inPlace := k.Vector, k.InPlace
		defer forgetCopies(k)
		defer func() { k.Vector, k.InPlace = all, inPlace }()
		with := func(variant string, loops ...abi.Loop) {
			k.Vector = loops
			forgetCopies(k)
			s.checkAll(t, open(t, map[string]float64{"cpu": 1}), c, variant)
		}
		if inPlace != nil { // which calls as small as these prefer
			with("in place")
			k.InPlace = &abi.InPlace{Go: inPlace.Go}
			with("in place, in Go")
			k.InPlace = nil
		}
		with("Go loops")
		for _, loop := range all {
			with(loop.ISA+" "+loop.Form, loop)
		}
	})
}

// forgetCopies drops those that the runtime has made of a kernel with scratch, which have its old loops.
func forgetCopies(k *abi.Kernel) {
	if k.Scratch != nil {
		k.Scratch.Sized.Clear()
	}
}

// onSimulated splits each trial anew. A device holds only what the footprints ask
// for, amid rubbish, so one that is too small shows in the results.
func (s Suite) onSimulated(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	s.each(t, func(t *testing.T, c Case) {
		for _, tr := range c.trials {
			cuts := []float64{r.Float64() / 2, r.Float64(), r.Float64()}
			slices.Sort(cuts)
			shares := map[string]float64{"cpu": cuts[0], "sim:0": cuts[1] - cuts[0], "sim:1": cuts[2] - cuts[1], "sim:2": 1 - cuts[2]}
			if !s.check(t, open(t, shares, simdev.With(new(simdev.Device), new(simdev.Device), new(simdev.Device))), c, tr, "") {
				return
			}
		}
	})
}

// recorder is a device that shows what it compiles.
type recorder struct {
	device.Device
	saw func(source string)
}

func (r recorder) Compile(source string) (device.Program, error) {
	r.saw(source)
	return r.Device.Compile(source)
}

// onAccelerator gives a device all the rows of some kernels, and most rows of the others.
func (s Suite) onAccelerator(t *testing.T, found device.Found, cuda *sync.Map) {
	r, id := rand.New(rand.NewPCG(3, 4)), found.Info.ID()
	s.each(t, func(t *testing.T, c Case) {
		i := slices.IndexFunc(s.Cases, func(d Case) bool { return d.Name == c.Name })
		if found.Info.HostCPU && !*patient && i >= 2 && i < len(s.Cases)-3 {
			t.Skip("only the first two kernels and the last three run here without -patient")
		}
		watched := found
		if found.Info.Kind == device.CUDA {
			watched.Open = func() (device.Device, error) {
				dev, err := found.Open()
				return recorder{dev, func(source string) { cuda.Store(source, c.Name) }}, err
			}
		}
		shares := map[string]float64{id: 1}
		if r.IntN(2) == 0 {
			shares["cpu"] = 0.1 + r.Float64()/3
			shares[id] -= shares["cpu"]
		}
		driver := engine.WithDriver(found.Info.Kind, func() ([]device.Found, error) { return []device.Found{watched}, nil })
		s.checkAll(t, open(t, shares, driver), c, "")
	})
}

var (
	fused = regexp.MustCompile(`\b(fma|mad)(\.\w+)*\.f(32|64)`)
	// With no rounding mode, the assembler is free to fuse.
	inexact = regexp.MustCompile(`\b(add|sub|mul)\.f(32|64)|\.(approx|full|ftz)\b`)
)

// checkPTX compiles for sm_90, with the real NVRTC, all that CUDA devices were given.
func (s Suite) checkPTX(t *testing.T, cuda *sync.Map) {
	sources := map[any][]string{}
	for source, name := range cuda.Range {
		sources[name] = append(sources[name], source.(string))
	}
	if len(sources) == 0 {
		t.Skip("no CUDA device or stand-in ran")
	}
	s.each(t, func(t *testing.T, c Case) {
		require.NotEmpty(t, sources[c.Name])
		for _, source := range sources[c.Name] {
			ptx := cudatest.PTX(t, source)
			assert.Empty(t, inexact.FindString(ptx))
			if !strings.HasPrefix(c.Name, "fused") {
				assert.Empty(t, fused.FindString(ptx))
			}
		}
	})
}
