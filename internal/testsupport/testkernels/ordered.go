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

// Align is a sequence alignment with weights for the cells and the columns.
//
//troika:kernel ordered
func Align(y, x int, h [][]int32, weight [][]float64, a, b []uint8, gap []int16) {
	score := int32(x-y) % 3
	if a[y-1] == b[x-1] && weight[y][x+1] > 0 {
		score += 5
	}
	if best := max(h[y-1][x-1]+score, h[y-1][x]-int32(gap[x]), h[y][x-1]-2); best > 0 {
		h[y][x] = best
	}
}

// Seidel mixes each element with a neighbour ahead in the row before, and others.
//
//troika:kernel ordered
func Seidel(y, x int, u [][]float64, scale []float64) {
	u[y][x+1] = float64((u[y-1][x+2] + u[y][x] + u[y][x+2] + u[y+1][x] + u[y+2][x+1]) * scale[x])
}

// Place stores a value that takes long to compute, where another point may too.
//
//troika:kernel ordered
func Place(i int, out []uint32, at []int32) {
	s := uint32(i)
	for range 300 {
		if s = s*1664525 + 1013904223; s&1 != 0 {
			s ^= s >> 13
		}
	}
	out[at[i]] = s
}
