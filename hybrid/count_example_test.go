package hybrid_test

import (
	"context"
	"fmt"
	"log"

	"github.com/troika/troika/hybrid"
	k "github.com/troika/troika/internal/testsupport/testkernels"
)

// Emit adds wavelet[*t] to one cell, and the program looks at that cell every second step.
func ExampleCount() {
	rt, err := hybrid.Open()
	if err != nil {
		log.Fatal(err)
	}
	defer rt.Close()

	u, _ := hybrid.NewArray[float64](rt, 1, 1)
	sources, _ := hybrid.FromSlice(rt, [][2]int{{0, 0}})
	wavelet, _ := hybrid.FromSlice(rt, []float64{1, 2, 4, 8}, 4, 1)

	loop, t, cell := hybrid.NewFor(rt, "shot"), 0, make([]float64, 1)
	for t < 4 {
		err := loop.Repeat(context.Background(), 2, k.EmitOver(hybrid.Range1(0, 1), u, sources, wavelet, &t), hybrid.Count(&t))
		if err != nil {
			log.Fatal(err)
		}
		_ = u.Read(cell)
		fmt.Println(t, cell)
	}
	// Output:
	// 2 [3]
	// 4 [15]
}
