package hybrid_test

import (
	"context"
	"fmt"
	"log"
	"slices"

	"github.com/troika/troika/hybrid"
	k "github.com/troika/troika/internal/testsupport/testkernels"
)

// Each frame is loaded, smoothed and summed. Frames share no data, so they run
// side by side, each on the device that will finish it first.
func ExampleTask() {
	rt, err := hybrid.Open()
	if err != nil {
		log.Fatal(err)
	}
	defer rt.Close()

	const n = 12
	ctx, tasks, inner := context.Background(), hybrid.NewTask(rt, "frames"), hybrid.Range2(1, n-1, 1, n-1)
	sums := make([]float64, 3)
	for frame := range sums {
		in, _ := hybrid.NewArray[float64](rt, n, n)
		out, _ := hybrid.NewArray[float64](rt, n, n)
		load := hybrid.Do(func() error { return in.Write(slices.Repeat([]float64{float64(frame)}, n*n)) })
		if err := tasks.Submit(ctx, load.Using(hybrid.Out(in))); err != nil {
			log.Fatal(err)
		}
		if err := tasks.Submit(ctx, k.HeatOver(inner, out, in, 0.2), k.TotalOver(inner, out, &sums[frame])); err != nil {
			log.Fatal(err)
		}
	}
	if err := tasks.Wait(ctx); err != nil {
		log.Fatal(err)
	}
	fmt.Println(sums)
	// Output: [0 100 200]
}
