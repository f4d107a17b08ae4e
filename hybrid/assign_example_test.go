package hybrid_test

import (
	"context"
	"fmt"
	"log"

	"github.com/troika/troika/hybrid"
	k "github.com/troika/troika/internal/testsupport/testkernels"
)

// The chain keeps the total of the step before, and has no Do for a GPU to wait for.
func ExampleAssign() {
	rt, err := hybrid.Open()
	if err != nil {
		log.Fatal(err)
	}
	defer rt.Close()

	u, _ := hybrid.FromSlice(rt, []float64{0, 0, 0, 0, 16, 0, 0, 0, 0}, 3, 3)
	next, _ := hybrid.NewArray[float64](rt, 3, 3)
	inner := hybrid.Range2(1, 2, 1, 2)

	var heat, before float64
	err = hybrid.NewFor(rt, "heat").Repeat(context.Background(), 3,
		k.HeatOver(inner, next, u, 0.125),
		hybrid.Swap(next, u),
		hybrid.Assign(&before, &heat),
		k.TotalOver(inner, u, &heat))
	fmt.Println(before, heat, err)
	// Output: 4 2 <nil>
}
