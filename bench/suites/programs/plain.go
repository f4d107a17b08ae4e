package programs

import (
	"math"
	"slices"

	"github.com/troika/troika/bench/internal/harness"
	"github.com/troika/troika/bench/internal/rig"
	"github.com/troika/troika/examples/cg/sparse"
	"github.com/troika/troika/examples/kmeans/lloyd"
	"github.com/troika/troika/examples/lbm/lattice"
	"github.com/troika/troika/examples/nbody/gravity"
	"github.com/troika/troika/examples/options/pricing"
	"github.com/troika/troika/kmath"
)

// total adds up what f returns for each part of 0 to n.
func total(threads, n int, f func(lo, hi int) float64) (sum float64) {
	parts := make([]float64, threads)
	rig.Parallel(threads, 0, n, func(part, lo, hi int) { parts[part] = f(lo, hi) })
	for _, v := range parts {
		sum += v
	}
	return sum
}

func plainCG(threads int, a sparse.Matrix, b []float64) (func(), func() uint64) {
	n, rr := len(b), 0.0
	x, r, p, q := make([]float64, n), slices.Clone(b), slices.Clone(b), slices.Clone(b)
	for _, v := range b {
		rr += v * v
	}
	return func() {
		alpha := rr / total(threads, n, func(lo, hi int) (pq float64) {
			for i := lo; i < hi; i++ {
				sum, columns := 0.0, a.Column[a.Start[i]:a.Start[i+1]]
				for k, v := range a.Value[a.Start[i]:][:len(columns)] {
					sum += v * p[columns[k]]
				}
				q[i], pq = sum, pq+p[i]*sum
			}
			return pq
		})
		next := total(threads, n, func(lo, hi int) (sum float64) {
			for i := lo; i < hi; i++ {
				x[i] += alpha * p[i]
				r[i] -= alpha * q[i]
				sum += r[i] * r[i]
			}
			return sum
		})
		beta := next / rr
		rig.Parallel(threads, 0, n, func(_, lo, hi int) {
			for i := lo; i < hi; i++ {
				p[i] = r[i] + beta*p[i]
			}
		})
		rr = next
	}, func() uint64 { return fingerprint(x...) }
}

func plainLBM(threads, n int, f, next []float64) (func(), func() uint64) {
	cx, cy := [9]float64{0, 1, 0, -1, 0, 1, -1, -1, 1}, [9]float64{0, 0, 1, 0, -1, 1, 1, -1, -1}
	weight := [9]float64{4. / 9, 1. / 9, 1. / 9, 1. / 9, 1. / 9, 1. / 36, 1. / 36, 1. / 36, 1. / 36}
	return func() {
		rig.Parallel(threads, 0, n, func(_, lo, hi int) {
			for y := lo; y < hi; y++ {
				var from, to [9][]float64
				for q := range 9 {
					from[q], to[q] = f[(q*n+(y-int(cy[q])+n)%n)*n:][:n], next[(q*n+y)*n:][:n]
				}
				for l, x := n-1, 0; x < n; l, x = x, x+1 {
					r := x + 1
					if r == n {
						r = 0
					}
					in := [9]float64{from[0][x], from[1][l], from[2][x], from[3][r], from[4][x], from[5][l], from[6][r], from[7][r], from[8][l]}
					rho, ux, uy := lattice.Moments(in)
					uu := 1.5 * (ux*ux + uy*uy)
					for q, v := range &in {
						cu := 3 * (cx[q]*ux + cy[q]*uy)
						to[q][x] = v + lattice.Omega*(weight[q]*rho*(1+cu+0.5*cu*cu-uu)-v)
					}
				}
			}
		})
		f, next = next, f
	}, func() uint64 { return harness.Checksum(f) }
}

func plainNBody(threads int, bodies []gravity.Body, v []gravity.Velocity) (func(), func() uint64) {
	const dt = gravity.Step
	step := func() {
		rig.Parallel(threads, 0, len(bodies), func(_, lo, hi int) {
			for i := lo; i < hi; i++ {
				me := bodies[i]
				var ax, ay, az float64
				for _, other := range bodies {
					dx, dy, dz := other.X-me.X, other.Y-me.Y, other.Z-me.Z
					r2 := dx*dx + dy*dy + dz*dz + gravity.Softening
					pull := other.Mass / (r2 * math.Sqrt(r2))
					ax, ay, az = ax+pull*dx, ay+pull*dy, az+pull*dz
				}
				v[i] = gravity.Velocity{X: v[i].X + dt*ax, Y: v[i].Y + dt*ay, Z: v[i].Z + dt*az}
			}
		})
		for i := range bodies {
			b := &bodies[i]
			b.X, b.Y, b.Z = b.X+dt*v[i].X, b.Y+dt*v[i].Y, b.Z+dt*v[i].Z
		}
	}
	return step, func() uint64 {
		var xyz []float64
		for _, b := range bodies {
			xyz = append(xyz, b.X, b.Y, b.Z)
		}
		return fingerprint(xyz...)
	}
}

func plainOptions(threads, n int, o pricing.Option) (func(), func() uint64) {
	dt, batch := o.Years/float64(o.Dates), 0
	drift, spread := (o.Rate-o.Volatility*o.Volatility/2)*dt, o.Volatility*math.Sqrt(dt)
	sums := make([][3]float64, threads)
	step := func() {
		rig.Parallel(threads, 0, n, func(part, lo, hi int) {
			s := sums[part]
			for i := lo; i < hi; i++ {
				price, sum := o.Spot, 0.0
				for pair := range o.Dates / 2 {
					a, b := kmath.Normal2(uint64(batch), uint64(pair), uint64(i))
					mid := price * math.Exp(drift+spread*a)
					price = mid * math.Exp(drift+spread*b)
					sum += mid + price
				}
				paid := max(sum/float64(o.Dates)-o.Strike, 0)
				s = [3]float64{s[0] + paid, s[1] + max(price-o.Strike, 0), s[2] + paid*paid}
			}
			sums[part] = s
		})
		batch++
	}
	return step, func() uint64 {
		var asian, european, square float64
		paths, discount := float64(n*batch), math.Exp(-o.Rate*o.Years)
		for _, s := range sums {
			asian, european, square = asian+s[0]/paths, european+s[1]/paths, square+s[2]/paths
		}
		return fingerprint(discount*asian, discount*european, discount*math.Sqrt((square-asian*asian)/paths))
	}
}

// plainBlur leaves the histogram out of the timing, which flatters it slightly.
func plainBlur(threads, n int, pix, spare []uint8) (func(), func() uint64) {
	w := 4 * n
	step := func() {
		rig.Parallel(threads, 0, n, func(_, lo, hi int) {
			for y := lo; y < hi; y++ {
				a, b, c, to := pix[max(y-1, 0)*w:][:w], pix[y*w:][:w], pix[min(y+1, n-1)*w:][:w], spare[y*w:][:w]
				column := func(x int) int { return int(a[x]) + 2*int(b[x]) + int(c[x]) }
				for x := range to {
					l, r := x-4, x+4
					if l < 0 {
						l = x
					}
					if r >= w {
						r = x
					}
					to[x] = uint8((column(l) + 2*column(x) + column(r) + 8) >> 4)
				}
			}
		})
		pix, spare = spare, pix
	}
	return step, func() uint64 {
		counts := make([]int64, 256)
		for p := range slices.Chunk(pix, 4) {
			counts[(77*int(p[0])+150*int(p[1])+29*int(p[2]))>>8]++
		}
		return imageChecksum(pix, counts)
	}
}

func plainKMeans(threads int, points, centres []lloyd.Point) (func(), func() uint64) {
	type group struct {
		sum            lloyd.Point
		count, inertia float64
	}
	inertia := 0.0
	step := func() {
		parts := make([][]group, threads)
		rig.Parallel(threads, 0, len(points), func(part, lo, hi int) {
			groups := make([]group, len(centres))
			for i := lo; i < hi; i++ {
				p, nearest, least := &points[i], 0, math.Inf(1)
				for c := range centres {
					distance := 0.0
					for d, v := range &centres[c] {
						distance += (p[d] - v) * (p[d] - v)
					}
					if distance < least {
						nearest, least = c, distance
					}
				}
				g := &groups[nearest]
				for d, v := range p {
					g.sum[d] += v
				}
				g.count, g.inertia = g.count+1, g.inertia+least
			}
			parts[part] = groups
		})
		inertia = 0
		for c := range centres {
			var all group
			for _, groups := range parts {
				for d, v := range groups[c].sum {
					all.sum[d] += v
				}
				all.count, inertia = all.count+groups[c].count, inertia+groups[c].inertia
			}
			for d := 0; d < lloyd.Dims && all.count > 0; d++ {
				centres[c][d] = all.sum[d] / all.count
			}
		}
	}
	return step, func() uint64 {
		var all []float64
		for _, c := range centres {
			all = append(all, c[:]...)
		}
		return fingerprint(all...) ^ fingerprint(inertia)
	}
}

func plainMultigrid(threads, n int, f []float64) (func(), func() uint64) {
	u := make([]float64, n*n)
	return plainCycle(threads, n, u, f), func() uint64 { return harness.Checksum(u) }
}

// plainCycle returns the V-cycle of a grid.
func plainCycle(threads, n int, u, f []float64) func() {
	rows := func(m int, row func(y int)) {
		rig.Parallel(min(threads, 1+m/64), 1, m-1, func(_, lo, hi int) {
			for y := lo; y < hi; y++ {
				row(y)
			}
		})
	}
	sweep := func() {
		for colour := range 2 {
			rows(n, func(y int) {
				above, row, below, source := u[(y-1)*n:][:n], u[y*n:][:n], u[(y+1)*n:][:n], f[y*n:][:n]
				for x := 2 - (y+colour)&1; x < n-1; x += 2 {
					row[x] = 0.25 * (source[x] + row[x-1] + row[x+1] + above[x] + below[x])
				}
			})
		}
	}
	if n == 3 {
		return sweep
	}
	c := n/2 + 1
	cu, cf := make([]float64, c*c), make([]float64, c*c)
	coarser := plainCycle(threads, c, cu, cf)
	residual := func(i int) float64 { return f[i] + u[i-1] + u[i+1] + u[i-n] + u[i+n] - 4*u[i] }
	return func() {
		sweep()
		sweep()
		rows(c, func(y int) {
			for x := 1; x < c-1; x++ {
				i := 2 * (y*n + x)
				cu[y*c+x], cf[y*c+x] = 0, residual(i)+0.25*(residual(i-n-1)+residual(i-n+1)+residual(i+n-1)+residual(i+n+1))
			}
		})
		coarser()
		rows(n, func(y int) {
			a, b, row := cu[y/2*c:][:c], cu[(y+1)/2*c:][:c], u[y*n:][:n]
			for x := 1; x < n-1; x++ {
				row[x] += 0.25 * (a[x/2] + a[(x+1)/2] + b[x/2] + b[(x+1)/2])
			}
		})
		sweep()
		sweep()
	}
}
