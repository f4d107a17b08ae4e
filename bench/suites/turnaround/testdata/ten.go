package main

import (
	"fmt"
	"math"

	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/kmath"
)

// The benchmark edits each kernel in turn, by changing its 0.25.

//troika:kernel
func heat(y, x int, next, u [][]float64) {
	next[y][x] = u[y][x] + 0.25*(u[y][x-1]+u[y][x+1]+u[y-1][x]+u[y+1][x]-4*u[y][x])
}

//troika:kernel
func wave(z, y, x int, next, u, last [][][]float32) {
	around := u[z][y][x-1] + u[z][y][x+1] + u[z][y-1][x] + u[z][y+1][x] + u[z-1][y][x] + u[z+1][y][x]
	next[z][y][x] = 2*u[z][y][x] - last[z][y][x] + 0.25*(around-6*u[z][y][x])
}

//troika:kernel reduce=max
func change(y, x int, a, b [][]float64) float64 { return 0.25 * math.Abs(a[y][x]-b[y][x]) }

//troika:kernel
func axpy(i int, y, x []float64, a float64) { y[i] += 0.25 * a * x[i] }

//troika:kernel reduce=sum
func dot(i int, x, y []float64) float64 { return 0.25 * x[i] * y[i] }

//troika:kernel
func sparse(row int, y, x, values []float64, starts, columns []int32) {
	sum := 0.0
	for at := starts[row]; at < starts[row+1]; at++ {
		sum += values[at] * x[columns[at]]
	}
	y[row] = 0.25 * sum
}

//troika:kernel
func pull(i int, ax, ay, x, y, mass []float64) {
	var sumX, sumY float64
	for j := range mass {
		dx, dy := x[j]-x[i], y[j]-y[i]
		square := dx*dx + dy*dy + 0.25
		strength := mass[j] / (square * math.Sqrt(square))
		sumX, sumY = sumX+strength*dx, sumY+strength*dy
	}
	ax[i], ay[i] = sumX, sumY
}

//troika:kernel
func react(i int, fuel, temperature []float64, dt float64) {
	burnt := fuel[i] * dt * kmath.Exp(-0.25/temperature[i])
	fuel[i], temperature[i] = fuel[i]-burnt, temperature[i]+burnt
}

//troika:kernel accumulate=density
func deposit(i int, density, position []float64) {
	cell := int(position[i])
	density[cell] += 0.25 * (position[i] - float64(cell))
}

//troika:kernel
func escape(y, x int, steps [][]int32, scale float64) {
	var re, im float64
	n := int32(0)
	for ; n < 100 && 0.25*(re*re+im*im) < 1; n++ {
		re, im = re*re-im*im+scale*float64(x), 2*re*im+scale*float64(y)
	}
	steps[y][x] = n
}

func main() {
	rt, err := hybrid.Open()
	loop := hybrid.NewFor(rt, "ten")
	fmt.Println(err, loop.Repeat, heatOver, waveOver, changeOver, axpyOver, dotOver, sparseOver, pullOver, reactOver, depositOver, escapeOver)
}
