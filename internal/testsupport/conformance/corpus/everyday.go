// Package corpus holds kernels whose translations and oracles are committed, so
// that its test runs on a host with no Go toolchain. Their parameters are named
// by the rules of package conformance.
package corpus

import (
	"math"
	"math/bits"
)

//go:generate go run ../write
//go:generate go tool troikagen

// fusedEdges has the float operations on which instruction sets disagree.
//
//troika:kernel
func fusedEdges(x int, planes [][]float64, planes32 [][]float32, whole []truncated, a []float64, b []float32, n []uint64) {
	u, v, s, t := a[x], a[x+1], b[x], b[x-1]
	planes[0][x] = choose(n[x]&1 == 0, min(u, v), max(u, -v))
	planes[1][x] = choose(n[x]&2 == 0, math.FMA(u, v, 0.1), u*v+0.1)
	planes[2][x] = choose(n[x]&4 == 0, math.Abs(u)/math.Sqrt(v), math.RoundToEven(u)*math.Ceil(v)*float64(n[x-1]))
	planes32[0][x] = choose(n[x]&1 == 0, min(s, t), max(s, 0))
	planes32[1][x] = choose(n[x]&2 == 0, s/t, s*t-1.0/3)
	planes32[2][x] = choose(n[x]&4 == 0, float32(math.Sqrt(float64(s))), float32(u)+float32(n[x+1]))
	whole[x] = truncated{int8(u), uint64(u), uint16(s), int64(s), int32(s), uint32(u)}
}

type truncated struct {
	i8  int8
	u64 uint64
	u16 uint16
	i64 int64
	i32 int32
	u32 uint32
}

// wraps has the integer operations that C leaves undefined.
//
//troika:kernel reduce=sum,min
func wraps(x int, slack int, out []truncated, a []int64, b []int32) (int32, uint8) {
	u, v, s := a[x], a[x+1], b[x]
	high, _ := bits.Mul64(uint64(u), uint64(v))
	quotient, rest := bits.Div64(high%nonzero(uint64(v)), uint64(u), nonzero(uint64(v)))
	out[x] = truncated{
		i8:  int8(u)/nonzero(int8(v)) + int8(u)>>uint8(v),
		u64: high ^ uint64(u)<<uint64(v) + quotient - rest,
		u16: uint16(u) * uint16(v) >> 3,
		i64: u/choose(s&1 == 0, -1, v|1) + u%nonzero(v),
		i32: s%nonzero(int32(v)) - s>>uint32(u),
		u32: uint32(bits.LeadingZeros32(uint32(s)) + bits.TrailingZeros64(uint64(u))<<8),
	}
	return s * s / (s&7 + int32(slack)), uint8(u) + 1
}

//troika:kernel reduce=max
func redBlack(y, x int, sweep [][]float32, omega *float32) float32 {
	row := sweep[y][1:]
	change := *omega * (0.25*(row[x-2]+row[x]+sweep[y-1][x]+sweep[y+1][x]) - row[x-1])
	row[x-1] += change
	return max(change, -change)
}

func upwind(left, right float64) float64 { return max(left, 0)*left + min(right, 0)*right/3 }

//troika:kernel
func advect(y, x int, next, u [][]float64, k float64) {
	row, above := u[y], u[max(y-3, 0)]
	next[y][x] = above[x] - k*(upwind(row[x], row[x+1])-upwind(row[x-1], row[x]))
}

type particle struct {
	alive bool
	pos   [2]float32
	mass  float64
	kind  uint8
}

func (p *particle) push(by [2]float32) {
	for axis, d := range by {
		p.pos[axis] += d * float32(p.mass)
	}
}

//troika:kernel reduce=sum,sum accumulate=binsMass,binsCount
func deposit(x int, nx int, next, ps []particle, binsMass []float64, binsCount [][]int32) (mass float64, alive int) {
	p := ps[x]
	if next[x] = ps[(x+1)%nx]; !p.alive {
		return
	}
	next[x].push(p.pos)
	binsMass[p.kind%16] += p.mass
	binsCount[p.kind>>4][x&15]++
	return p.mass * p.mass, 1
}

//troika:kernel reduce=sum
func restrict(z, y, x int, coarse, wide [][][]float32) (sum float32) {
	for _, plane := range wide[2*z : 2*z+2] {
		for _, row := range plane[2*y-1:][:3] {
			sum += row[2*x]/2 + row[2*x+1]*0.1
		}
	}
	coarse[z][y][x] = sum
	return sum * sum
}
