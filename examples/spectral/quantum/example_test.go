package quantum_test

import (
	"context"
	"fmt"
	"log"

	"github.com/troika/troika/examples/spectral/quantum"
	"github.com/troika/troika/hybrid"
)

func Example() {
	rt, err := hybrid.Open()
	if err != nil {
		log.Fatal(err)
	}
	defer rt.Close()

	const steps = 20
	ctx := context.Background()
	w, err := quantum.New(ctx, rt, 64, 0.01)
	if err != nil {
		log.Fatal(err)
	}
	if err := w.Advance(ctx, steps); err != nil {
		log.Fatal(err)
	}
	miss, probability, err := w.Compare(ctx, steps)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("probability %.6f, and %.3f from the exact solution\n", probability, miss)
	// Output: probability 1.000000, and 0.000 from the exact solution
}
