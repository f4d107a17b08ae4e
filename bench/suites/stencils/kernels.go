package stencils

//go:generate go tool troikagen

// Every scheme here is stable on inputs between 1 and 2, so no run meets an
// infinity or a subnormal.

//troika:kernel
func line(i int, next, u []float64) {
	next[i] = 0.25*(u[i-1]+u[i+1]) + 0.5*u[i]
}

//troika:kernel
func star(y, x int, next, u [][]float64) {
	sum := 0.2 * u[y][x]
	for r := 1; r <= 4; r++ {
		sum += 0.02 * float64(5-r) * (u[y][x-r] + u[y][x+r] + u[y-r][x] + u[y+r][x])
	}
	next[y][x] = sum
}

//troika:kernel
func blur(y, x int, next, u [][]float32) {
	corners := u[y-1][x-1] + u[y-1][x+1] + u[y+1][x-1] + u[y+1][x+1]
	sides := u[y-1][x] + u[y][x-1] + u[y][x+1] + u[y+1][x]
	next[y][x] = 0.25*u[y][x] + 0.125*sides + 0.0625*corners
}

//troika:kernel
func wave(y, x int, next, u, prev [][]float64) {
	next[y][x] = 2*u[y][x] - prev[y][x] + 0.2*(u[y][x-1]+u[y][x+1]+u[y-1][x]+u[y+1][x]-4*u[y][x])
}

//troika:kernel
func conduct(y, x int, next, u, kx, ky [][]float64) {
	c := u[y][x]
	flow := kx[y][x]*(u[y][x-1]-c) + kx[y][x+1]*(u[y][x+1]-c) + ky[y][x]*(u[y-1][x]-c) + ky[y+1][x]*(u[y+1][x]-c)
	next[y][x] = c + 0.1*flow
}

//troika:kernel
func magnetic(y, x int, hx, hy, e [][]float64) {
	hx[y][x] -= 0.5 * (e[y+1][x] - e[y][x])
	hy[y][x] += 0.5 * (e[y][x+1] - e[y][x])
}

//troika:kernel
func electric(y, x int, e, hx, hy [][]float64) {
	e[y][x] += 0.5 * (hy[y][x] - hy[y][x-1] - hx[y][x] + hx[y-1][x])
}

//troika:kernel
func insulate(y, x int, u [][]float64, dy, dx int) {
	u[y][x] = u[y+dy][x+dx]
}

//troika:kernel
func advect(y, x int, next, u [][]float64) {
	next[y][x] = 0.3*u[y][x] + 0.3*u[y][x-1] + 0.1*u[y][x+1] + 0.2*u[y-1][x] + 0.1*u[y+1][x]
}

//troika:kernel
func cube(z, y, x int, next, u [][][]float64) {
	sum := 0.0
	for dz := -1; dz <= 1; dz++ {
		for dy := -1; dy <= 1; dy++ {
			sum += u[z+dz][y+dy][x-1] + u[z+dz][y+dy][x] + u[z+dz][y+dy][x+1]
		}
	}
	next[z][y][x] = sum * (1.0 / 27)
}

// seismic overwrites the time level before u with the one after it.
//
//troika:kernel
func seismic(z, y, x int, other, u, speed [][][]float32) {
	near := u[z][y][x-1] + u[z][y][x+1] + u[z][y-1][x] + u[z][y+1][x] + u[z-1][y][x] + u[z+1][y][x]
	far := u[z][y][x-2] + u[z][y][x+2] + u[z][y-2][x] + u[z][y+2][x] + u[z-2][y][x] + u[z+2][y][x]
	other[z][y][x] = 2*u[z][y][x] - other[z][y][x] + speed[z][y][x]*(1.0/128)*(16*near-far-90*u[z][y][x])
}
