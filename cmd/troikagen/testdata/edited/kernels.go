package main

import "github.com/troika/troika/fixture/lib"

// A test makes the edits that the comments describe, after it has generated the
// code. Kernels whose names start with "same" must go on running.

const rare = 1.0 / 3 // edit: 3 => 3.0000000000000000000001

var gain = 2.0 // edit: 2.0 => 5.0

type body struct {
	mass  float32
	alive bool
}

//troika:kernel
func literal(i int, a []float64) { a[i] *= 2 } // edit: 2 => 2.001

//troika:kernel
func constant(i int, a []float64) { a[i] += rare }

//troika:kernel
func imported(i int, a []float64) { a[i] = min(a[i], lib.Limit) }

//troika:kernel
func helper(i int, a []float64) { a[i] = lib.Half(a[i]) }

//troika:kernel
func hiddenConstant(i int, a []float64) { a[i] = lib.Step(a[i]) }

//troika:kernel
func hiddenTable(i int, a []float64) { a[i] = lib.Bias(i) }

//troika:kernel
func derivedTable(i int, a []float64) { a[i] = lib.Derived() }

//troika:kernel
func shadowed(i int, a []float64) { a[i] = max(a[i], 1) }

//troika:kernel
func lastPoint(i int, a []float64) {
	if i == len(a)-1 {
		a[i] = 1 // edit: 1 => 2
	}
}

//troika:kernel
func realData(i int, a []float64) {
	if a[i] == 12345 {
		a[i] = 1 // edit: 1 => 2
	}
}

//troika:kernel
func long(i int, a []float64) {
	s := 0.0
	for j := range len(a) {
		s += float64(j) // edit: += => -=
	}
	a[i] = s
}

//troika:kernel
func panics(i int, a []float64) { a[i] = 1 } // edit: a[i] => a[-i-1]

//troika:kernel
func stencil(y, x int, next, u [][]float64, k float64) {
	next[y][x] = u[y][x] + k*(u[y][x-1]+u[y+1][x]) // edit: y+1 => y-1
}

//troika:kernel
func writesMore(y, x int, next, u [][]float64, k float64) {
	next[y][x] = k // edit: = k => , u[y][x] = k, 7
}

//troika:kernel reduce=sum
func total(i int, bodies []body, scale *float32) float32 {
	if bodies[i].alive {
		return bodies[i].mass * *scale // edit: * * => + *
	}
	return 0
}

//troika:kernel accumulate=bins
func tally(i int, bins []float64) { bins[i%3] += 1 } // edit: 1 => 2

//troika:kernel
func sameHelper(i int, a []float64) { a[i] = lib.Same(i) * gain }

//troika:kernel
func sameConversion(i int, a []float64) { a[i] = float64(uint8(a[i]*1e9)) + float64(int(a[i]*1e300)) }

// This never ends for a zero, which made-up data holds.
//
//troika:kernel
func sameLoop(i int, a []float64) {
	for n := int(a[i]); n != 1; n /= 2 {
		a[i]++
	}
}

//troika:kernel
func sameDivision(i int, a []float64) { a[i] = float64(1e9 / int(a[i])) }
