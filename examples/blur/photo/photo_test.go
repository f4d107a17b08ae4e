package photo

import (
	"image"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/examples/internal/demotest"
	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/testsupport/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// Blurring a sub-image gives what the kernel gives as plain Go, and leaves the
// rest of the image alone.
func TestSubImage(t *testing.T) {
	demotest.SameBits(t, "f974b7e7deb5adcb", func(t *testing.T, rt *hybrid.Runtime) (result []float64) {
		img, want, part := TestCard(70), TestCard(70), image.Rect(3, 5, 62, 41)
		p, err := New(rt, img.SubImage(part).(*image.RGBA))
		require.NoError(t, err)
		require.NoError(t, p.Advance(t.Context(), 3))
		counts, err := p.Histogram(t.Context())
		require.NoError(t, err)

		var rows [][]uint8
		for y := part.Min.Y; y < part.Max.Y; y++ {
			rows = append(rows, want.Pix[want.PixOffset(part.Min.X, y):want.PixOffset(part.Max.X, y)])
		}
		for range 3 {
			var before [][]uint8
			for _, row := range rows {
				before = append(before, slices.Clone(row))
			}
			for i := range 4 * p.Cells() {
				blur(i%part.Dy(), i/part.Dy(), rows, before)
			}
		}
		wantCounts := make([]int64, 256)
		for i := range p.Cells() {
			brightness(i%part.Dy(), i/part.Dy(), wantCounts, rows)
		}
		require.Equal(t, want.Pix, img.Pix)
		require.Equal(t, wantCounts, counts)
		for _, v := range img.Pix {
			result = append(result, float64(v))
		}
		return result
	})
}

func TestSpreadsAPoint(t *testing.T) {
	img := image.NewRGBA(image.Rect(0, 0, 3, 3))
	img.Pix[img.PixOffset(1, 1)+1] = 160
	p, err := New(demotest.Open(t, "cpu"), img)
	require.NoError(t, err)
	require.NoError(t, p.Advance(t.Context(), 1))
	for i, green := range []uint8{10, 20, 10, 20, 40, 20, 10, 20, 10} {
		require.Equal(t, []uint8{0, green, 0, 0}, img.Pix[4*i:4*i+4])
	}
}
