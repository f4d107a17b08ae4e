package streams

import (
	"time"

	"github.com/troika/troika/bench/internal/harness"
	"github.com/troika/troika/hybrid"
)

//troika:kernel accumulate=bins
func addCounts(i int, bins, keys, terms []int32) { bins[keys[i]] += terms[i] }

//troika:kernel accumulate=bins
func addSums(i int, bins []float32, keys []int32, terms []float32) { bins[keys[i]] += terms[i] }

// runFew adds fewer terms than there are bins. Plain Go is then at its best on one goroutine.
// The terms are small whole numbers, so that its sums are exact too.
func runFew[T int32 | float32](b *harness.B, rt *hybrid.Runtime, n, bins int, target harness.Target,
	over func(hybrid.Box1, *hybrid.Array[T], *hybrid.Array[int32], *hybrid.Array[T]) hybrid.Call,
) error {
	const steps = 100
	keys, terms, start := uniform[int32](1, n, float64(bins)), make([]T, n), make([]T, bins)
	for i, v := range uniform[int32](2, n, 100) {
		terms[i] = T(v)
	}
	peer, want := plainGo(steps, func(sums []T) {
		for i, key := range keys {
			sums[key] += terms[i]
		}
	}, start)

	in := &inputs{rt: rt}
	sums := arrayOf(in, start)
	call := over(hybrid.Range1(0, n), sums, arrayOf(in, keys), arrayOf(in, terms))
	if in.err != nil {
		return in.err
	}
	loop := hybrid.NewFor(rt, "few")
	return b.Compare(harness.Comparison{
		Work: float64(n*steps) / 1e6, Unit: "Mterm/s", Target: target, Warm: harness.Pick(b, time.Second/2, 0),
		Troika: harness.Timed("Troika", func() error { return sums.Write(start) },
			func() error { return loop.Repeat(b.Context(), steps, call) }, holds(sums, want, 0)),
		Peers: []harness.Contender{peer},
	})
}
