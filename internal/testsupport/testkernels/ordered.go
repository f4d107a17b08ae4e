package testkernels

// Recur1 mixes each element with one at an offset.
//
//troika:kernel ordered reduce=sum,max
func Recur1(i int, out, in []float64, by int) (float64, int) {
	out[i] = float64(out[i]*0.75) + float64(in[i+by]*0.5)
	return out[i], int(out[i] * 1e6)
}

// Offsets are two neighbours of a point.
type Offsets struct{ Z0, Y0, X0, Z1, Y1, X1 int }

// Recur2 mixes each element with two neighbours.
//
//troika:kernel ordered reduce=sum
func Recur2(y, x int, u [][]float64, d Offsets) float64 {
	u[y][x] = float64(u[y][x]*0.25) + float64(u[y+d.Y0][x+d.X0]*0.5) - float64(u[y+d.Y1][x+d.X1]*0.375)
	return u[y][x]
}

// Recur3 is Recur2 for three axes, with a result whose order does not matter.
//
//troika:kernel ordered reduce=min
func Recur3(z, y, x int, u [][][]float64, d Offsets) float64 {
	u[z][y][x] = float64(u[z][y][x]*0.25) + float64(u[z+d.Z0][y+d.Y0][x+d.X0]*0.5) - float64(u[z+d.Z1][y+d.Y1][x+d.X1]*0.375)
	return u[z][y][x]
}

// Mirror makes each row from the one before, read backwards.
//
//troika:kernel ordered reduce=sum
func Mirror(y, x int, u [][]float64) float64 {
	u[y][x] += u[y-1][len(u[0])-1-x]
	return u[y][x]
}

// Claim gives each point the next slot of its cell, and counts it.
//
//troika:kernel ordered accumulate=total
func Claim(i int, slots [][]int, count, cell, total []int) {
	c := cell[i]
	slots[c][count[c]] = i
	count[c]++
	total[0] += i
}

// Solve updates each element from those that its row of a sparse matrix lists, and then one more.
//
//troika:kernel ordered reduce=max
func Solve(i int, x []float64, starts, columns []int32, skip int) float64 {
	sum := x[i]
	for j := starts[i]; j < starts[i+1]; j++ {
		sum -= float64(0.25 * x[columns[j]])
	}
	if x[i] = sum; sum > 0 {
		x[int(columns[starts[i]])/skip*skip] *= 0.5
	}
	return sum
}
