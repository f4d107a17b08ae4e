package launch_test

import (
	"regexp"
	"strings"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/device"
	"github.com/troika/troika/internal/runtime/launch"
	"github.com/troika/troika/internal/runtime/launch/internal/probe"
	"github.com/troika/troika/internal/runtime/launch/internal/stencils"
	"github.com/troika/troika/internal/testsupport/cudatest"
)

var h100 = device.Info{
	Kind: device.CUDA, Units: 132, MaxBlock: 1024, Shared: 48 << 10,
	Float64: true, Float32: true, DivSqrt32: true, Atomics64: true,
}

// compiler is a device that only keeps the sources that it is given.
type compiler struct {
	device.Device
	info    device.Info
	sources chan string
}

func (c *compiler) Info() device.Info                { return c.info }
func (c *compiler) Alloc(int) (device.Buffer, error) { return new(idle), nil }
func (c *compiler) NewQueue() (device.Queue, error)  { return new(idle), nil }

func (c *compiler) Compile(source string) (device.Program, error) {
	c.sources <- source
	return new(idle), nil
}

// idle is every object of a compiler.
type idle struct{ device.Queue }

func (*idle) Free() error                                             { return nil }
func (*idle) MaxBlock() int                                           { return 1024 }
func (i *idle) Function(string) (device.Function, error)              { return i, nil }
func (*idle) Zero(device.Buffer, int, int) error                      { return nil }
func (*idle) Upload(device.Buffer, unsafe.Pointer, device.Rect) error { return nil }
func (*idle) Copy(_, _ device.Buffer, _ device.Rect) error            { return nil }
func (*idle) Launch(*device.Launch) error                             { return nil }
func (*idle) Wait() error                                             { return nil }
func (*idle) Close() error                                            { return nil }

// phantom is an array with no memory.
func phantom(shape ...int) *array {
	a := &array{View: launch.View{Buffer: new(idle)}}
	for axis, stride := len(shape)-1, 1; axis >= 0; axis-- {
		a.Len[axis], a.Stride[axis], stride = shape[axis], stride, stride*shape[axis]
	}
	return a
}

// sourcesOf returns the programs that one kernel's jobs need on an H100.
func sourcesOf(t *testing.T, jobs ...launch.Job) (sources []string) {
	dev := &compiler{info: h100, sources: make(chan string, 8)}
	r := newRig(t, dev, newEngine(t, dev))
	kernel := *jobs[0].Kernel
	kernel.Needs = 0 // a device that runs nothing would fail the trial of its floats
	for i := range jobs {
		jobs[i].Kernel = &kernel
	}
	_, err := r.stream.Run(jobs)
	require.NoError(t, err)
	require.NoError(t, r.engine.(launch.Settler).Settle())
	for len(dev.sources) > 0 {
		sources = append(sources, <-dev.sources)
	}
	return sources
}

// fullSize lists jobs of each form, at sizes worth a GPU.
func fullSize() map[string][]launch.Job {
	const n, m = 8192, 400
	flat := [4]*array{phantom(n, n), phantom(n, n), phantom(n, n), phantom(n, n)}
	cube := [2]*array{phantom(m, m, m), phantom(m, m, m)}
	triple := [2]*array{phantom(3, n, n), phantom(3, n, n)}
	inside, c := box{2, n - 2, 2, n - 2}, launch.Config{Fuse: 7}
	return map[string][]launch.Job{
		"sum":        {job(probe.Sum3, c, box{0, m, 0, m, 0, m}, cube[0])},
		"extremes":   {job(probe.Extremes, c, inside, flat[0])},
		"histogram":  {job(probe.Histogram, c, box{0, n}, phantom(n), phantom(256), phantom(4))},
		"float bins": {job(probe.Deposit, c, box{0, n}, phantom(n), phantom(n), phantom(256), phantom(256))},
		"fused deep halos": steps(8, func(i int) launch.Job {
			return job(probe.Heat, c, box{1 + i, n - 1 - i, 1, n - 1}, flat[1-i%2], flat[i%2], 0.2)
		}),
		"fused laplace": steps(4, func(i int) launch.Job {
			return job(probe.Laplace, c, box{1, m - 1, 1, m - 1, 1, m - 1}, cube[1-i%2], cube[i%2])
		}),
		"fused wave": steps(7, func(i int) launch.Job {
			return job(probe.Wave, c, inside, flat[(i+2)%3], flat[(i+1)%3], flat[i%3])
		}),
		"fused torus": steps(4, func(i int) launch.Job {
			return job(stencils.Flow, launch.Config{Fuse: 3}, box{0, n, 0, n}, triple[1-i%2], triple[i%2])
		}),
		"fused clamps": steps(4, func(i int) launch.Job {
			return job(probe.React, c, box{0, n, 0, n}, flat[1-i%2], flat[3-i%2], flat[i%2], flat[2+i%2])
		}),
	}
}

func TestPTX(t *testing.T) {
	if testing.Short() {
		t.Skip("NVRTC is slow")
	}
	unwanted := regexp.MustCompile(`\b(fma|mad)\.(rn\.)?f(32|64)|\.local\b|\bcall\b`)
	wideDivide := regexp.MustCompile(`\b(div|rem)\.[su]64`)
	for name, jobs := range fullSize() {
		t.Run(name, func(t *testing.T) {
			sources := sourcesOf(t, jobs...)
			require.Len(t, sources, 1+strings.Count(name, "fused"))
			if name == "fused torus" {
				sources = sources[1:] // the kernel's own program also serves jobs that need wide remainders
			}
			for _, source := range sources {
				ptx := cudatest.PTX(t, source)
				assert.Empty(t, unwanted.FindString(ptx))
				if !jobs[0].Kernel.SumsFloats() { // which finds its first leaf by dividing
					assert.Empty(t, wideDivide.FindString(ptx))
				}
			}
		})
	}
}
