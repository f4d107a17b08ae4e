// Package probe holds the kernels with which package launch is tested.
package probe

//go:generate go tool troikagen

//troika:kernel
func count1(i int, a []uint8) { a[i]++ }

//troika:kernel
func count2(y, x int, a [][]uint8) { a[y][x]++ }

//troika:kernel
func count3(z, y, x int, a [][][]uint8) { a[z][y][x]++ }

// shuffle reads back through b what it wrote through a, if they are one array.
//
//troika:kernel
func shuffle(i int, a, b []float64, divisor int) {
	a[i] = b[i] + float64(i/divisor)
	a[i] = b[i] * 3
}

// Table is more than a device need accept as an argument.
type Table [520]int64

//troika:kernel
func lookUp(i int, a []int64, t Table) { a[i] = t[0] - t[519] + int64(i) }

//troika:kernel reduce=sum
func sum1(i int, a []float32) float32 { return a[i] }

// powers writes, and has too many results for a leaf's terms to fit in shared memory.
//
//troika:kernel reduce=sum,sum,sum,sum,sum,sum,max
func powers(y, x int, a [][]float64) (p1, p2, p3, p4, p5, p6, most float64) {
	v := a[y][x]
	a[y][x] = v * v
	return v, v * v, v * v * v, v * v * v * v, v + 1, v - 1, v
}

//troika:kernel reduce=sum,min,sum
func sum3(z, y, x int, a [][][]float64) (float64, float64, int16) {
	return a[z][y][x], a[z][y][x], int16(x*y - z)
}

//troika:kernel reduce=max,min,sum
func extremes(y, x int, a [][]float64) (float32, int8, uint64) {
	return float32(a[y][x]), int8(a[y][x] * 10), uint64(y*x) << 40
}

//troika:kernel accumulate=counts,sums
func histogram(i int, keys []uint16, counts []int64, sums []float32) {
	counts[keys[i]] += int64(i-500) << 26
	sums[keys[i]%4] += float32(i)
}

//troika:kernel accumulate=wide,narrow
func deposit(i int, keys []uint16, values, wide []float64, narrow []float32) {
	wide[keys[i]] += values[i]
	narrow[keys[i]] += float32(values[i])
}

// attract has few points, each with much to do.
//
//troika:kernel
func attract(i int, force, at []float64) {
	for _, other := range at {
		force[i] += 1 / (other - at[i])
	}
}

// shift moves two planes round a periodic square, whose side is n.
//
//troika:kernel
func shift(y, x int, next, f [][][]float64, n, by int) {
	next[0][y][x] = f[0][(y+by+n)%n][(x-1+n)%n]
	next[1][y][x] = f[1][min(y+1, n-1)][((x-by)%n+n)%n]
}

// stir is shift with too much to do for a thread to take several points.
//
//troika:kernel
func stir(y, x int, next, f [][]float64, n int) {
	v := f[(y+1)%n][(x+n-1)%n]
	for k := range 30 {
		v = v/3 + float64(k)
	}
	next[y][x] = v
}

// stride has a subscript that is small, though its parts need not be.
//
//troika:kernel reduce=sum
func stride(i int, a []float32, step int) float32 { return a[i*step%len(a)] }

//troika:kernel
func heat(y, x int, next, u [][]float64, k float64) {
	next[y][x] = u[y][x] + k*(u[y][x-1]+u[y][x+1]+u[y-1][x]+u[y+1][x]-4*u[y][x])
}

//troika:kernel
func laplace(z, y, x int, next, u [][][]float64) {
	next[z][y][x] = (u[z][y][x-1] + u[z][y][x+1] + u[z][y-1][x] + u[z][y+1][x] + u[z-1][y][x] + u[z+1][y][x]) * (1.0 / 6)
}

// Gain is loaded through a pointer, and its fields are of both widths.
type Gain struct {
	Scale, Bias float32
	Rate        float64
}

//troika:kernel
func amplify(y, x int, next, u [][]float64, g *Gain) {
	next[y][x] = float64(g.Scale)*u[y-1][x] + g.Rate*u[y][x+1] + float64(g.Bias)
}

//troika:kernel reduce=sum,max,sum
func moments(y, x int, a [][]float64) (float64, float32, int) {
	return a[y][x], float32(a[y][x]), x - y
}

//troika:kernel reduce=min
func least(y, x int, a [][]float64) float64 { return a[y][x] }

// skewed is lopsided, reads corners, and has three kinds of coefficient.
//
//troika:kernel
func skewed(z, y, x int, next, u, own, near [][][]int16, row []int16) {
	next[z][y][x] = u[z+1][y-1][x+2] - u[z-2][y+1][x] + own[z][y][x]*u[z][y][x-1] + near[z-1][y][x+1] + row[z]
}

// react steps two fields, the second of which meets the array's edges.
//
//troika:kernel
func react(y, x int, nextU, nextV, u, v [][]float32) {
	nextU[y][x] = 0.5*u[y][x] + 0.25*v[y][min(x+1, len(v[0])-1)]
	nextV[y][x] = 0.5*v[max(y-1, 0)][x] - 0.25*u[y][x]
}

// Cell has fields of several types.
type Cell struct {
	Mass  float64
	Speed float32
	Age   int32
}

//troika:kernel
func drift(y, x int, next, c [][]Cell, period int32) {
	next[y][x] = Cell{c[y-1][x].Mass + c[y][x+1].Mass, -c[y+1][x-1].Speed, c[y][x].Age % period}
}

//troika:kernel
func wave(y, x int, next, u, before [][]float64) {
	next[y][x] = 2*u[y][x] - before[y][x] + 0.1*(u[y][x-2]+u[y][x+2]+u[y-1][x]+u[y+1][x]-4*u[y][x])
}

// relax works in place, on one colour.
//
//troika:kernel
func relax(y, x int, u [][]float64) {
	if u[y][x] < 1 {
		u[y][x] = (u[y][x-1] + u[y][x+1] + u[y-1][x] + u[y+1][x]) / 4
	}
}

//troika:kernel ordered
func seidel(y, x int, u [][]float64) {
	u[y][x] = (u[y-1][x] + u[y+1][x] + u[y][x-1] + u[y][x+1]) / 4
}
