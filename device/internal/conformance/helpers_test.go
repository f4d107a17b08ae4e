package conformance

import (
	_ "embed"
	"encoding/binary"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/device"
	"github.com/troika/troika/internal/testsupport/testenv"
	"github.com/troika/troika/internal/testsupport/testenv/accel"
)

func TestMain(m *testing.M) { testenv.Main(m) }

//go:embed testdata/kernels.c
var kernels string

// rig is a device and a queue. What it makes lasts until the test ends.
type rig struct {
	*testing.T
	dev device.Device
	q   device.Queue
}

func newRig(t *testing.T, dev device.Device) rig {
	r := rig{T: t, dev: dev}
	r.q = r.queue()
	return r
}

func each(t *testing.T, f func(r rig)) {
	accel.Each(t, func(t *testing.T, dev device.Device) { f(newRig(t, dev)) })
}

func (r rig) ok(err error) {
	r.Helper()
	require.NoError(r.T, err)
}

func (r rig) later(free func() error) { r.Cleanup(func() { assert.NoError(r, free()) }) }

func (r rig) queue() device.Queue {
	q, err := r.dev.NewQueue()
	r.ok(err)
	r.later(q.Close)
	return q
}

func (r rig) function(name string) device.Function {
	p, err := r.dev.Compile(kernels)
	r.ok(err)
	r.later(p.Free)
	f, err := p.Function(name)
	r.ok(err)
	return f
}

func whole[T any](data []T) (unsafe.Pointer, device.Rect) {
	return unsafe.Pointer(&data[0]), device.Rect{Width: len(data) * int(unsafe.Sizeof(data[0])), Rows: 1}
}

// put returns a buffer into which data is being uploaded.
func put[T any](r rig, data []T) device.Buffer {
	p, rect := whole(data)
	b, err := r.dev.Alloc(rect.Width)
	r.ok(err)
	r.later(b.Free)
	r.ok(r.q.Upload(b, p, rect))
	return b
}

func get[T any](r rig, b device.Buffer, n int) []T {
	data := make([]T, n)
	p, rect := whole(data)
	r.ok(r.q.Download(p, b, rect))
	r.ok(r.q.Wait())
	return data
}

// advance returns a launch that sets each of 64*blocks cells to cell*times + plus.
func advance(f device.Function, b device.Buffer, blocks int, times, plus uint32) *device.Launch {
	affine := binary.LittleEndian.AppendUint64(nil, uint64(times)|uint64(plus)<<32)
	return &device.Launch{
		Function: f, Grid: [3]int{blocks, 1, 1}, Block: [3]int{64, 1, 1},
		Args: []device.Arg{{Value: []byte{0}}, {Buffer: b}, {Value: affine}},
	}
}

func single(f device.Function, b device.Buffer) *device.Launch {
	return &device.Launch{Function: f, Grid: [3]int{1, 1, 1}, Block: [3]int{1, 1, 1}, Args: []device.Arg{{Buffer: b}}}
}
