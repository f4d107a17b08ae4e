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
