package kernels_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/testsupport/simdev"
	"github.com/troika/troika/kernels"
)

// Bytes are counted in one way on a CPU alone, and in two others beside an accelerator.
func TestBytesFallInTheBinsOfTheirValues(t *testing.T) {
	split, err := hybrid.Open(hybrid.WithDevices("cpu=0.5,sim=0.5"), simdev.With(&simdev.Device{}))
	require.NoError(t, err)
	defer split.Close()
	bytes, floats := make([]uint8, 140_003), make([]float64, 140_003)
	for i, v := range randomGroups(len(bytes), 256) {
		bytes[i], floats[i] = uint8(v), float64(v)
	}
	for _, rt := range []*hybrid.Runtime{openForSorting(t, "cpu"), split} {
		for _, c := range []struct {
			bins   int
			lo, hi float64
		}{{256, 0, 256}, {256, 0, 255}, {256, 0, 254}, {10, 0, 255}, {1000, 49.5, 200}, {3, -9, -1}} {
			old := normals[int64](1, c.bins)
			got, want := arrayOf(t, rt, old), arrayOf(t, rt, old)
			require.NoError(t, runCalls(t, rt,
				kernels.Histogram(got, arrayOf(t, rt, bytes), c.lo, c.hi), kernels.Histogram(want, arrayOf(t, rt, floats), c.lo, c.hi)))
			require.Equal(t, contents(t, want), contents(t, got), c)
		}
	}
}
