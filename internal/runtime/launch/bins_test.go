package launch_test

import (
	"encoding/binary"
	"fmt"
	"math"
	mathbig "math/big"
	"reflect"
	"slices"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/device"
	"github.com/troika/troika/internal/runtime/launch"
	"github.com/troika/troika/internal/runtime/launch/internal/probe"
	"github.com/troika/troika/internal/testsupport/cudatest"
)

// deposit returns a job in which one block adds n values to both types of bins.
func (r *rig) deposit(n, bins int, value func() float64) launch.Job {
	keys := filled(r, func() uint16 { return uint16(r.random.IntN(bins)) }, n)
	return job(probe.Deposit, launch.Config{BlockX: 256, Items: n}, box{0, n},
		keys, filled(r, value, n), r.bins(reflect.Float64, bins), r.bins(reflect.Float32, bins))
}

func floatBins(r *rig) {
	// These fill a digit of a float32 and of a float64, so sums in shared memory carry.
	for _, full := range []float64{0x1.fffffep33, -0x1.fffffep33, 0x1.fffffffffffffp18, -0x1.fffffffffffffp18} {
		r.check(r.deposit(2200, 1, func() float64 { return full }))
	}
	odd := []float64{0, math.Copysign(0, -1), math.NaN(), math.Inf(1), math.Inf(-1), 5e-324, -1e-45, math.MaxFloat32, -1.5}
	r.check(r.deposit(100, 20, func() float64 { return odd[r.random.IntN(len(odd))] }))

	// More words than a block has slots for.
	r.check(r.deposit(1500, 300, func() float64 { return math.Ldexp(r.random.NormFloat64(), r.random.IntN(200)-100) }))
}

// exactSums spells out what float bins hold, which different words may stand for: the value
// of each one's digits, and what it makes of -0, which shows its counts.
func exactSums(kind reflect.Kind, memory []byte) (sums []string) {
	const counts = 4
	width, minusZero := uint(52), uint64(1)<<63
	if kind == reflect.Float32 {
		width, minusZero = 32, 1<<31
	}
	for bin := range slices.Chunk(unsafe.Slice((*int64)(unsafe.Pointer(&memory[0])), len(memory)/8), abi.BinWords(kind)) {
		value, settled := new(mathbig.Int), minusZero
		for _, digit := range slices.Backward(bin[counts:]) {
			value.Lsh(value, width).Add(value, mathbig.NewInt(digit))
		}
		abi.SettleBins(kind, unsafe.Pointer(&settled), bin)
		sums = append(sums, fmt.Sprintf("%x %x", value, settled))
	}
	return sums
}

// counter is a CUDA device whose 64-bit atomics, which go to device memory, all add 1.
type counter struct{ device.Device }

func (c counter) Compile(source string) (device.Program, error) {
	return c.Device.Compile("#define atomicAdd(p, v) atomicAdd(p, sizeof *(p) == 8 ? 1 : (v))\n" + source)
}

func TestHotFloatBinsGatherInSharedMemory(t *testing.T) {
	dev := counter{cudatest.Use(t).Open(0)}
	r := newRig(t, dev, newEngine(t, dev))
	const points, bins = 200_000, 64
	_, err := r.stream.Run([]launch.Job{r.deposit(points, bins, r.random.NormFloat64)})
	require.NoError(t, err)
	atomics := 0
	for _, sums := range r.arrays[2:] {
		for word := range slices.Chunk(r.download(sums), 8) {
			atomics += int(binary.LittleEndian.Uint64(word))
		}
	}
	t.Logf("%d atomics on device memory for %d terms", atomics, 2*points)
	require.Greater(t, atomics, 2*bins)
	require.Less(t, atomics, 2*points/100)
}
