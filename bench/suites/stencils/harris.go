package stencils

import (
	_ "embed"
	"time"

	"github.com/troika/troika/bench/internal/harness"
	"github.com/troika/troika/bench/internal/rig"
	"github.com/troika/troika/hybrid"
)

//go:embed c/harris.c
var harrisSource string

var harrisPeer = &harness.Peer{File: "harris.c", Source: harrisSource}

//troika:kernel
func gray(y, x int, l, r, g, b [][]float32) {
	l[y][x] = 0.299*r[y][x] + 0.587*g[y][x] + 0.114*b[y][x]
}

//troika:kernel
func gradient(y, x int, ix, iy, l [][]float32) {
	dx := l[y-1][x+1] - l[y-1][x-1] + 2*(l[y][x+1]-l[y][x-1]) + (l[y+1][x+1] - l[y+1][x-1])
	dy := l[y+1][x-1] - l[y-1][x-1] + 2*(l[y+1][x]-l[y-1][x]) + (l[y+1][x+1] - l[y-1][x+1])
	ix[y][x], iy[y][x] = dx*0.125, dy*0.125
}

//troika:kernel
func products(y, x int, xx, yy, xy, ix, iy [][]float32) {
	xx[y][x] = ix[y][x] * ix[y][x]
	yy[y][x] = iy[y][x] * iy[y][x]
	xy[y][x] = ix[y][x] * iy[y][x]
}

func around(a [][]float32, y, x int) float32 {
	return a[y-1][x-1] + a[y-1][x] + a[y-1][x+1] + a[y][x-1] + a[y][x] + a[y][x+1] + a[y+1][x-1] + a[y+1][x] + a[y+1][x+1]
}

//troika:kernel
func response(y, x int, out, xx, yy, xy [][]float32) {
	sxx, syy, sxy := around(xx, y, x), around(yy, y, x), around(xy, y, x)
	trace := sxx + syy
	out[y][x] = sxx*syy - sxy*sxy - 0.04*trace*trace
}

// harris is Harris's corner detector on an n × n image: four kernels, linked by six temporary arrays.
func harris(n int) harness.Case {
	return rig.OnCPU("harris", func(b *harness.B, rt *hybrid.Runtime) error {
		chain, out, err := harrisChain(rt, n)
		if err != nil {
			return err
		}
		passes, loop, result := harness.Pick(b, 20, 4), hybrid.NewFor(rt, "harris"), make([]float32, n*n)
		pixels := float64(n * n * passes)
		return b.Compare(harness.Comparison{
			Work: pixels / 1e9, Unit: "Gcell/s",
			Troika: harness.Timed("Troika",
				func() error { return nil },
				func() (err error) {
					for i := 0; i < passes && err == nil; i++ { // a Repeat could keep the image in the cache
						err = loop.Run(b.Context(), chain...)
					}
					return err
				},
				func() (uint64, error) {
					err := out.Read(result)
					return harness.Checksum(result), err
				}),
			Peers:  []harness.Contender{b.Peer("OpenMP C", harrisPeer, n, passes)},
			Rounds: harness.Pick(b, 3, 1), Warm: harness.Pick(b, 2*time.Second, 0),
		})
	})
}

// harrisChain starts colour i of the image as noise with seed i.
func harrisChain(rt *hybrid.Runtime, n int) (chain calls, out *hybrid.Array[float32], err error) {
	colours, temps, data := make(singles, 3), make(singles, 6), make([]float32, n*n)
	for seed := range colours {
		for i := range data {
			data[i] = float32(rig.Noise(seed, i))
		}
		if colours[seed], err = hybrid.FromSlice(rt, data, n, n); err != nil {
			return nil, nil, err
		}
	}
	for i := range temps {
		if temps[i], err = hybrid.NewTemp[float32](rt, n, n); err != nil {
			return nil, nil, err
		}
	}
	out, err = hybrid.NewArray[float32](rt, n, n)
	s, l, ix, iy, xx, yy, xy := shape{n, n}, temps[0], temps[1], temps[2], temps[3], temps[4], temps[5]
	return calls{
		grayOver(s.inner2(0), l, colours[0], colours[1], colours[2]),
		gradientOver(s.inner2(1), ix, iy, l),
		productsOver(s.inner2(1), xx, yy, xy, ix, iy),
		responseOver(s.inner2(2), out, xx, yy, xy),
	}, out, err
}
