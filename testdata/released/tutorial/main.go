// main.go

package main

import (
	"context"
	"fmt"
	"log"
	"math"
	"os"

	"github.com/troika/troika/hybrid"
)

//troika:kernel reduce=max
func change(y, x int, a, b [][]float64) float64 { return math.Abs(a[y][x] - b[y][x]) }

func main() {
	rt, err := hybrid.Open() // the CPU and every GPU
	check(err)
	defer rt.Close()

	const n = 65
	plate := make([]float64, n*n)
	for x := range n {
		plate[x] = 100
	}
	u, err := hybrid.FromSlice(rt, plate, n, n)
	check(err)
	next, err := hybrid.FromSlice(rt, plate, n, n)
	check(err)

	ctx := context.Background()
	inner := hybrid.Range2(1, n-1, 1, n-1) // y, then x, from 1 up to but not including n-1
	step, measure := hybrid.NewFor(rt, "heat"), hybrid.NewFor(rt, "change")
	for largest := math.Inf(1); largest > 1e-6; {
		check(step.Repeat(ctx, 500, heatOver(inner, next, u, 0.2), hybrid.Swap(next, u)))
		check(measure.Run(ctx, changeOver(inner, next, u, &largest)))
	}

	check(u.Read(plate))
	fmt.Println("centre:", plate[n/2*n+n/2])
	if len(os.Args) > 1 {
		fmt.Print(rt.Report())
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
