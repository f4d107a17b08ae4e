package corpus

import "slices"

// complexEdges has the complex operations, which the trials give zeros, infinities and NaNs.
//
//troika:kernel reduce=sum,sum accumulate=binsPhase
func complexEdges(x int, out []complex128, out32 []complex64, binsPhase []complex64, a []complex128, b []complex64, k complex64) (complex128, complex64) {
	u, v, s := a[x], a[x+1], b[x]
	out[x] = choose(x&1 == 0, u/v, u*v-complex128(s))
	if s == b[x-1] || real(s) > 1 {
		s *= k + 2i
	} else {
		s /= complex(imag(k), float32(real(u)))
	}
	s++
	out32[x] = -s + complex64(v)
	binsPhase[x&15] -= s
	return u * 0.5, b[x+1]
}

// complexRows gives each point a row of complex numbers, which only some points write.
//
//troika:kernel
func complexRows(x int, step int, out, a [][]complex128, wide []complex128) {
	for j := range step + 2 {
		if z := a[x][j]; real(z) < imag(wide[2*x]) {
			out[x][j+1] = z - a[x-1][j]
		}
	}
	out[x][0] = complex(imag(a[x][4]), real(out[x][1]))
}

// merges sorts a point's neighbours, with two slices that take turns.
//
//troika:kernel reduce=sum
func merges(y, x int, nx, step int, out, a [][]int32) int32 {
	n := nx%7 + step + 2
	from, to := make([]int32, n), make([]int32, n+1)[1:]
	for i := range from {
		from[i] = a[y-1][(x+i)%nx]
	}
	for run := 1; run < n; run *= 2 {
		for lo := 0; lo < n; lo += 2 * run {
			left, right := from[lo:min(lo+run, n)], from[min(lo+run, n):min(lo+2*run, n)]
			merged := to[lo:lo]
			for len(left) > 0 && len(right) > 0 {
				if left[0] <= right[0] {
					merged, left = append(merged, left[0]), left[1:]
				} else {
					merged, right = append(merged, right[0]), right[1:]
				}
			}
			copy(to[lo+len(merged):], left)
			copy(to[lo+len(merged)+len(left):], right)
		}
		from, to = to, from
	}
	for _, v := range from {
		out[y][x] = out[y][x]*31 + v
	}
	return int32(len(from))
}

func each(n int, visit func(i int)) {
	for i := range n {
		visit(i)
	}
}

// shuffles has scratch that all points index alike, closures, a string and a panic.
//
//troika:kernel
func shuffles(x int, nx, step, slack int, out [][]float64, a []float64, p []particle) {
	line, few := make([]float64, nx%40+5), make([]particle, 3)
	next := func() float64 {
		few[1].mass += a[x]
		return few[1].mass
	}
	each(len(line)-1, func(i int) { line[i] = next() })
	if few[x%3] = p[x]; p[x].alive {
		clear(line[1:3])
	}
	copy(line[2:], line[2+step:])
	for at, r := range "aé€" {
		line[at] += float64(r) * few[2].mass
	}
	if p[x].kind > 200 && slack == 0 {
		panic("no slack")
	}
	copy(out[x], line[step+2:])
	copy(out[x][2:], out[x][2-step:])
}

// hops has four axes, a complex sum and a search in a list that it has sorted.
//
//troika:kernel reduce=sum,max
func hops(t, z, y, x int, nt, step int, out, a [][][][]complex64, b [][][][]int32) (complex64, int) {
	near := [...]int32{b[t-1][z][y][x], b[t][z+1][y][x], b[t][z][y-1][x], b[t][z][y][x+step]}
	slices.Sort(near[:])
	at, _ := slices.BinarySearch(near[:], b[t][z][y][x])
	out[t][z][y][x] = a[(t+1)%nt][z][y][x] - a[t][z-1][y+1][x+1]
	return a[t][z][y][x], at + t*z - y*x
}
