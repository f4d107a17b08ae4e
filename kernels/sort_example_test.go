package kernels_test

import (
	"context"
	"fmt"
	"log"
	"math"

	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/kernels"
)

func ExampleSort() {
	ctx := context.Background()
	rt, err := hybrid.Open()
	if err != nil {
		log.Fatal(err)
	}
	defer rt.Close()

	keys := []float64{2.5, math.NaN(), -1, 7}
	if err := kernels.Sort(ctx, rt, keys); err != nil {
		log.Fatal(err)
	}
	at := make([]int, 2)
	if err := kernels.Search(ctx, rt, keys, []float64{2.5, 100}, at); err != nil {
		log.Fatal(err)
	}
	fmt.Println(keys, at)
	// Output: [NaN -1 2.5 7] [2 4]
}
