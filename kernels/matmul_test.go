package kernels

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/device"
	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/testsupport/cudatest"
	"github.com/troika/troika/internal/testsupport/testenv/accel"
	"github.com/troika/troika/kernels/internal/gemm"
	"github.com/troika/troika/param"
)

func TestMatMulCompilesForCUDA(t *testing.T) {
	check := func(source string, shape []param.Any, fma, vectorLoad string) {
		for _, p := range shape {
			source = fmt.Sprintf("#define %s %s\n%s", p.Name(), p.Info().Value, source)
		}
		ptx := cudatest.PTX(t, source)
		assert.NotContains(t, ptx, ".local", "the sums should stay in registers")
		assert.Equal(t, strings.Count(ptx, "ld.shared"), strings.Count(ptx, vectorLoad), "shared memory should be read in vectors")
		require.Equal(t, 1, strings.Count(ptx, "bar.sync"), "two buffers need one barrier")
		assert.Less(t, strings.LastIndex(ptx, "ld.global"), strings.Index(ptx, fma), "the fetch should start before the arithmetic")
	}
	check(matMulFor("float", "fmaf"), matMulShape[float32](0), "fma.rn.f32", "ld.shared.v4.f32")
	check(matMulFor("double", "fma"), matMulShape[float64](0), "fma.rn.f64", "ld.shared.v2.f64")
}

// checkTile runs one shape of the device code, with no Go variant to be checked against or to stand in.
func checkTile[T Float](t *testing.T, found device.Found, element, fma string, shape []param.Any, sizes ...[3]int) {
	t.Setenv("TROIKA_TUNE", "off")
	rt, err := hybrid.Open(hybrid.WithDevices(found.Info.ID()))
	require.NoError(t, err)
	defer rt.Close()
	spec := matMulSpec[T](element, fma, matMulGrains[smallGrain], shape)
	spec.Variants = spec.Variants[1:]
	kernel, err := hybrid.NewKernel(spec)
	require.NoError(t, err)

	rng := rand.New(rand.NewPCG(1, 2))
	random := func(rows, columns int) (gemm.Matrix[T], *hybrid.Array[T]) {
		data := make([]T, rows*columns)
		for i := range data {
			data[i] = T(rng.NormFloat64())
		}
		data[len(data)-1] = T(math.Inf(1)) // it must not spread through the padding
		array, err := hybrid.FromSlice(rt, data, rows, columns)
		require.NoError(t, err)
		return gemm.Matrix[T]{Data: data, Stride: columns}, array
	}
	for _, size := range sizes {
		m, k, n := size[0], size[1], size[2]
		a, left := random(m, k)
		b, right := random(k, n)
		want, product := random(m, n)
		gemm.Multiply(want, a, b, m, n, k)
		require.NoError(t, hybrid.NewFor(rt, "product").Run(t.Context(), kernel.Over(hybrid.Range2(0, m, 0, n), product, left, right, k)))
		got := make([]T, m*n)
		require.NoError(t, product.Read(got))
		require.Equal(t, want.Data, got, "%s, size %v", element, size)
	}
}

// The other tests have the defaults for small products.
func TestMatMulWithLargeTiles(t *testing.T) {
	if testing.Short() {
		t.Skip("it compiles for each device")
	}
	accel.EachFound(t, func(t *testing.T, found device.Found) {
		checkTile[float32](t, found, "float", "fmaf", matMulShape[float32](0), [3]int{131, 37, 259}, [3]int{128, 16, 128}, [3]int{1, 3, 2})
	})
}

func TestMatMulUnderOclgrind(t *testing.T) {
	accel.Oclgrind(t, func(found device.Found) {
		checkTile[float32](t, found, "float", "fmaf", matMulShape[float32](smallGrain), [3]int{5, 35, 67})
		checkTile[float64](t, found, "double", "fma", matMulShape[float64](0), [3]int{3, 17, 33})
	})
}
