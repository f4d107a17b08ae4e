package main

import (
	"context"
	"fmt"
	"log"

	"github.com/troika/troika/hybrid"
)

//go:generate go tool troikagen

//troika:kernel
func heat(y, x int, next, u [][]float64, k float64) {
	next[y][x] = u[y][x] + k*(u[y][x-1]+u[y][x+1]+u[y-1][x]+u[y+1][x]-4*u[y][x])
}

//troika:kernel reduce=max
func hottest(y, x int, u [][]float64) float64 { return u[y][x] }

func main() {
	rt, err := hybrid.Open() // the CPU and every GPU
	check(err)
	defer rt.Close()

	const n = 1024
	plate := make([]float64, n*n)
	plate[n/2*n+n/2] = 1e6
	u, err := hybrid.FromSlice(rt, plate, n, n)
	check(err)
	next, err := hybrid.NewArray[float64](rt, n, n)
	check(err)

	ctx, inner := context.Background(), hybrid.Range2(1, n-1, 1, n-1)
	check(hybrid.NewFor(rt, "heat").Repeat(ctx, 300, heatOver(inner, next, u, 0.2), hybrid.Swap(next, u)))

	var peak float64
	check(hybrid.NewFor(rt, "peak").Run(ctx, hottestOver(inner, u, &peak)))
	fmt.Printf("%.1f\n", peak)
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
