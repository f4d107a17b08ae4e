// Package kernels holds everyday kernels, each of which needs another part of
// the vectoriser.
package kernels

import (
	"math"

	"github.com/troika/troika/kmath"
)

//troika:kernel
func heat(y, x int, next, u [][]float64, k float64) {
	next[y][x] = u[y][x] + k*(u[y][x-1]+u[y][x+1]+u[y-1][x]+u[y+1][x]-4*u[y][x])
}

//troika:kernel
func laplace(z, y, x int, next, u [][][]float64) {
	next[z][y][x] = (u[z][y][x-1] + u[z][y][x+1] + u[z][y-1][x] + u[z][y+1][x] + u[z-1][y][x] + u[z+1][y][x]) * (1.0 / 6)
}

//troika:kernel
func periodic(y, x int, next, u [][]float32) {
	ny, nx := len(u), len(u[0])
	next[y][x] = 0.25 * (u[y][(x+nx-1)%nx] + u[y][(x+1)%nx] + u[(y+ny-1)%ny][x] + u[(y+1)%ny][x])
}

//troika:kernel
func guarded(y, x int, next, u [][]float32) {
	s := u[y][x]
	if x > 0 {
		s += u[y][x-1]
	}
	if x < len(u[0])-1 && y > 0 {
		s += u[y-1][x+1]
	}
	next[y][x] = s
}

//troika:kernel
func blur(y, x int, out, in [][]uint8) {
	sum := 0
	for dy := -1; dy <= 1; dy++ {
		for dx := -1; dx <= 1; dx++ {
			sum += int(in[min(max(y+dy, 0), len(in)-1)][min(max(x+dx, 0), len(in[0])-1)])
		}
	}
	out[y][x] = uint8(sum / 9)
}

//troika:kernel
func convolve(y, x int, out, in [][]float32, w []float32, r int) {
	var sum float32
	for d := -r; d <= r; d++ {
		sum += w[d+r] * in[y][min(max(x+d, 0), len(in[0])-1)]
	}
	out[y][x] = sum
}

//troika:kernel
func relax(y, x int, u, f [][]float64) {
	u[y][x] = 0.25 * (u[y][x-1] + u[y][x+1] + u[y-1][x] + u[y+1][x] + f[y][x])
}

//troika:kernel
func coarsen(y, x int, coarse, fine [][]float64) {
	coarse[y][x] = 0.25 * (fine[2*y][2*x] + fine[2*y][2*x+1] + fine[2*y+1][2*x] + fine[2*y+1][2*x+1])
}

//troika:kernel
func refine(y, x int, fine, coarse [][]float64) {
	fine[y][x] += 0.5 * (coarse[y/2][x/2] + coarse[(y+1)/2][(x+1)/2])
}

//troika:kernel reduce=sum
func dot(i int, a, b []float64) float64 { return a[i] * b[i] }

//troika:kernel reduce=sum,max
func residual(y, x int, u [][]float32) (float32, float32) {
	r := u[y][x-1] + u[y][x+1] - 2*u[y][x]
	if x == 5 {
		r = 1
	}
	return r * r, kmath.Abs32(r)
}

//troika:kernel
func gravity(i int, force, x, y, z, mass []float32) {
	var f float32
	for j := range x {
		if j == i {
			continue
		}
		dx, dy, dz := x[j]-x[i], y[j]-y[i], z[j]-z[i]
		d := dx*dx + dy*dy + dz*dz + 0.01
		f += mass[j] * dx / (d * float32(math.Sqrt(float64(d))))
	}
	force[i] = f
}

type phasor struct{ re, im float64 }

//troika:kernel
func rotate(i int, out, in []phasor, pick []int32) {
	a, b := in[i], in[pick[i]]
	out[i] = phasor{a.re*b.re - a.im*b.im, a.re*b.im + a.im*b.re}
}

//troika:kernel
func sparse(i int, y []float64, start, col []int32, val, x []float64) {
	sum := 0.0
	for k := start[i]; k < start[i+1]; k++ {
		sum += val[k] * x[col[k]]
	}
	y[i] = sum
}

//troika:kernel
func escape(y, x int, count [][]int32, h float32) {
	cr, ci := float32(x)*h-2, float32(y)*h-1
	var zr, zi float32
	n := int32(0)
	for ; n < 100 && zr*zr+zi*zi < 4; n++ {
		zr, zi = zr*zr-zi*zi+cr, 2*zr*zi+ci
	}
	count[y][x] = n
}

//troika:kernel reduce=sum
func price(i int, seed uint64, drift, vol float64) float64 {
	return max(100*kmath.Exp(drift+vol*kmath.Normal(seed, 0, uint64(i)))-100, 0)
}

//troika:kernel accumulate=bins
func histogram(i int, bins []int64, pixels []uint8) { bins[pixels[i]]++ }

type particle struct{ x, y, vx, vy float32 }

//troika:kernel
func drift(i int, p []particle, dt float32) {
	p[i].x += dt * p[i].vx
	p[i].y += dt * p[i].vy
}

//troika:kernel
func nearest(i int, label []int32, points, centres [][]float32) {
	best, least := 0, float32(math.MaxFloat32)
	for c := range centres {
		var d float32
		for j := range centres[c] {
			diff := points[i][j] - centres[c][j]
			d += diff * diff
		}
		if d < least {
			best, least = c, d
		}
	}
	label[i] = int32(best)
}

//troika:kernel
func flux(i int, f, rho, u, p []float64) {
	cl, cr := math.Sqrt(1.4*p[i]/rho[i]), math.Sqrt(1.4*p[i+1]/rho[i+1])
	sl, sr := min(u[i]-cl, u[i+1]-cr), max(u[i]+cl, u[i+1]+cr)
	fl, fr := rho[i]*u[i], rho[i+1]*u[i+1]
	switch {
	case sl >= 0:
		f[i] = fl
	case sr <= 0:
		f[i] = fr
	default:
		f[i] = (sr*fl - sl*fr + sl*sr*(rho[i+1]-rho[i])) / (sr - sl)
	}
}

//troika:kernel
func product(y, x int, c, a, b [][]float64) {
	sum := 0.0
	for k := range b {
		sum += a[y][k] * b[k][x]
	}
	c[y][x] = sum
}
