package streams

import (
	"errors"
	"runtime"
	"slices"
	"time"

	"github.com/troika/troika/bench/internal/harness"
	"github.com/troika/troika/bench/internal/rig"
	"github.com/troika/troika/hybrid"
)

//troika:kernel
func mirror(y, x int, u [][]float32, dy, dx int) { u[y][x] = u[y+dy][x+dx] }

//troika:kernel accumulate=u
func emit(s int, u [][]float32, sy, sx []int32, wavelet []float32, t *int) {
	u[sy[s]][sx[s]] += wavelet[*t]
}

//troika:kernel
func record(r int, trace, u [][]float32, ry, rx []int32, t *int) { trace[*t][r] = u[ry[r]][rx[r]] }

// shot is a wave on n² cells with walls, sources and receivers.
type shot struct {
	n                      int
	first, second, wavelet []float32
	sy, sx, ry, rx         []int32
}

// plain returns the last time level and the trace. A bare wave has nothing but the stencil.
func (s *shot) plain(bare bool) (now, trace []float32) {
	n, now, before := s.n, slices.Clone(s.first), slices.Clone(s.second)
	for _, amplitude := range s.wavelet {
		rig.Parallel(runtime.GOMAXPROCS(0), 1, n-1, func(_, lo, hi int) {
			for y := lo; y < hi; y++ {
				waveRow(before[y*n:][:n], now[(y-1)*n:][:n], now[y*n:][:n], now[(y+1)*n:][:n])
			}
		})
		if now, before = before, now; bare {
			continue
		}
		for i := range s.sy {
			now[int(s.sy[i])*n+int(s.sx[i])] += amplitude
		}
		for i := 1; i < n-1; i++ {
			now[i], now[(n-1)*n+i], now[i*n], now[i*n+n-1] = now[n+i], now[(n-2)*n+i], now[i*n+1], now[i*n+n-2]
		}
		for r := range s.ry {
			trace = append(trace, now[int(s.ry[r])*n+int(s.rx[r])])
		}
	}
	return now, trace
}

// waveRow is wave for a row, with each product rounded.
func waveRow(old, above, u, below []float32) {
	for x := 1; x < len(u)-1; x++ {
		old[x] = float32(2*u[x]) - old[x] + float32(0.2*(u[x-1]+u[x+1]+above[x]+below[x]-float32(4*u[x])))
	}
}

// runShot times the whole of a solver's step, with a stop on the host every 50 steps, against its stencil alone.
func runShot(b *harness.B, rt *hybrid.Runtime, n int) error {
	const between, sources, receivers = 50, 8, 256
	steps, size := between*harness.Pick(b, 2, 1), float64(n)
	s := shot{
		n: n, first: uniform[float32](1, n*n, 1), second: uniform[float32](2, n*n, 1), wavelet: uniform[float32](3, steps, 1),
		sy: uniform[int32](4, sources, size), sx: uniform[int32](5, sources, size),
		ry: uniform[int32](6, receivers, size), rx: uniform[int32](7, receivers, size),
	}
	in, t, blank := &inputs{rt: rt}, 0, make([]float32, steps*receivers)
	u, old, trace := arrayOf(in, s.first, n, n), arrayOf(in, s.second, n, n), arrayOf(in, blank, steps, receivers)
	bare := []hybrid.Call{waveOver(hybrid.Range2(1, n-1, 1, n-1), old, u), hybrid.Swap(old, u)}
	whole := append(slices.Clone(bare),
		emitOver(hybrid.Range1(0, sources), u, arrayOf(in, s.sy), arrayOf(in, s.sx), arrayOf(in, s.wavelet), &t),
		mirrorOver(hybrid.Range2(0, 1, 1, n-1), u, 1, 0), mirrorOver(hybrid.Range2(n-1, n, 1, n-1), u, -1, 0),
		mirrorOver(hybrid.Range2(1, n-1, 0, 1), u, 0, 1), mirrorOver(hybrid.Range2(1, n-1, n-1, n), u, 0, -1),
		recordOver(hybrid.Range1(0, receivers), trace, u, arrayOf(in, s.ry), arrayOf(in, s.rx), &t),
		hybrid.Count(&t))
	if in.err != nil {
		return in.err
	}
	reset := func() error {
		t = 0
		return errors.Join(u.Write(s.first), old.Write(s.second), trace.Write(blank))
	}
	wantBare, _ := s.plain(true)
	want, wantTrace := s.plain(false)
	bareLoop, loop, recorded := hybrid.NewFor(rt, "stencil alone"), hybrid.NewFor(rt, "shot"), slices.Clone(blank)
	alone := harness.Timed("stencil alone", reset, func() error { return bareLoop.Repeat(b.Context(), steps, bare...) }, holds(u, wantBare, 0))
	warm := harness.Pick(b, 4*time.Second, 0)
	for began := time.Now(); time.Since(began) < warm; { // it has a tuner too
		if _, err := alone.Run(); err != nil {
			return err
		}
	}
	run := func() (err error) {
		for t < steps && err == nil {
			err = errors.Join(loop.Repeat(b.Context(), between, whole...), trace.Read(recorded))
		}
		return err
	}
	check := func() (uint64, error) {
		if _, err := agrees(recorded, wantTrace, 0); err != nil {
			return 0, err
		}
		return holds(u, want, 0)()
	}
	return b.Compare(harness.Comparison{
		Work: float64(n*n*steps) / 1e9, Unit: "Gcell/s", Target: harness.AtLeast(0.8), Warm: warm,
		Troika: harness.Timed("Troika", reset, run, check), Peers: []harness.Contender{alone},
	})
}
