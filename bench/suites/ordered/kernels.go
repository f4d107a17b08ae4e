package ordered

//go:generate go tool troikagen

//troika:kernel ordered
func gaussSeidel(y, x int, u [][]float64) {
	u[y][x] = 0.25 * (u[y-1][x] + u[y+1][x] + u[y][x-1] + u[y][x+1])
}

func score(a, b uint8) int32 {
	if a == b {
		return 2
	}
	return -1
}

//troika:kernel ordered
func align(i, j int, h [][]int32, a, b []uint8) {
	h[i][j] = max(0, h[i-1][j-1]+score(a[i-1], b[j-1]), h[i-1][j]-1, h[i][j-1]-1)
}

//troika:kernel ordered
func solveRow(i int, x, b, values []float64, starts, columns []int32) {
	sum := b[i]
	for j := starts[i]; j < starts[i+1]; j++ {
		sum -= values[j] * x[columns[j]]
	}
	x[i] = sum
}

//troika:kernel ordered
func permute(i int, out, in []float64, at []int32) { out[at[i]] = in[i] }

//troika:kernel ordered
func placeRoot(i int, out, in []float64, at []int32) {
	root := in[i]
	for range 40 {
		root = (root + in[i]/root) / 2
	}
	out[at[i]] = root
}

//troika:kernel ordered
func scaleRow(i int, values, by []float64, starts []int32) {
	for j := starts[i]; j < starts[i+1]; j++ {
		values[j] *= by[i]
	}
}

//troika:kernel ordered
func claim(i int, slots [][]int32, count, cell []int32) {
	c := cell[i]
	slots[c][count[c]] = int32(i)
	count[c]++
}

//troika:kernel
func zero(i int, count []int32) { count[i] = 0 }
