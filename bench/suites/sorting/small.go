package sorting

import (
	"fmt"
	"slices"
	"time"

	"github.com/troika/troika/bench/internal/harness"
	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/testsupport/sortdata"
	"github.com/troika/troika/kernels"
)

var smallSizes = []int{10, 15, 20, 50, 100, 1000, 5000, 10_000, 100_000}

// small adds a row for each pattern: over all sizes, the most that Troika's time
// is of what it is allowed, which is that of slices.Sort plus 10% or 50 ns. Every
// sort has the same input, which lets the branch predictor help slices.Sort most.
func small[K sortdata.Key](b *harness.B, rt *hybrid.Runtime) error {
	ctx := b.Context()
	sorts := [2]func([]K) error{func(keys []K) error { return kernels.Sort(ctx, rt, keys) }, standardSort[K]}
	for _, p := range []sortdata.Pattern{sortdata.Random, sortdata.Sorted, sortdata.Reversed, sortdata.Few, sortdata.OrganPipe, sortdata.Zipf} {
		worst := harness.Figure{Name: string(p), Unit: "× allowed", Target: harness.AtMost(1)}
		for _, n := range smallSizes {
			took, err := timeSorts(sortdata.Keys[K](p, n, 1), sorts, harness.Pick(b, 9, 3))
			if err != nil {
				return err
			}
			if ratio := took[0] / max(1.1*took[1], took[1]+50); ratio > worst.Value {
				worst.Value, worst.Note = ratio, fmt.Sprintf("worst at %d keys: %.0f ns against %.0f", n, took[0], took[1])
			}
		}
		b.Figure(worst)
	}
	return nil
}

// timeSorts returns the median nanoseconds that each of two sorts takes.
func timeSorts[K sortdata.Key](input []K, sorts [2]func([]K) error, rounds int) (took [2]float64, err error) {
	copies := max(20_000/len(input), 1)
	var times [2][]float64
	var keys [2][]K
	for range rounds {
		for i, sort := range sorts {
			keys[i] = slices.Repeat(input, copies)
			start := time.Now()
			for one := range slices.Chunk(keys[i], len(input)) {
				if err := sort(one); err != nil {
					return took, err
				}
			}
			times[i] = append(times[i], float64(time.Since(start))/float64(copies))
		}
		if !slices.Equal(keys[0], keys[1]) {
			return took, fmt.Errorf("the sorts of %d keys differ", len(input))
		}
	}
	return [2]float64{harness.Median(times[0]), harness.Median(times[1])}, nil
}
