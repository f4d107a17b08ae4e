package testkernels

// Emit adds each source's wavelet at time t.
//
//troika:kernel accumulate=u
func Emit(i int, u [][]float64, places [][2]int, wavelet [][]float64, t *int) {
	u[places[i][0]][places[i][1]] += wavelet[*t][i]
}

// Record keeps what each receiver finds at time t. They drift along their rows.
//
//troika:kernel
func Record(r int, trace, u [][]float64, places [][2]int, drift, t *int) {
	y, x := places[r][0], (places[r][1]+*drift)%len(u[0])
	if trace[*t][r] = u[y][x]; u[y][x] > 0 {
		trace[*t][r] -= u[y][(x+1)%len(u[0])]
	}
}

// Evolve takes u from time level t to the next, with a term that follows t and a scale.
//
//troika:kernel
func Evolve(y, x int, u [][][]float64, t *int, scale *float64) {
	now := u[*t]
	u[*t+1][y][x] = float64(*scale*(now[y-1][x]+now[y+1][x]+now[y][x-1])) + float64(*t)
}
