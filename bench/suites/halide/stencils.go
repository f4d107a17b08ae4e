package halide

import "github.com/troika/troika/hybrid"

//troika:kernel
func heat(y, x int, next, u [][]float64, k float64) {
	next[y][x] = u[y][x] + k*(u[y][x-1]+u[y][x+1]+u[y-1][x]+u[y+1][x]-4*u[y][x])
}

func heatChain(g *grids[float64]) calls {
	u, next := g.input(0, 1), g.input(0, 1)
	g.result = u
	return calls{heatOver(g.square(1), next, u, 0.2), hybrid.Swap(next, u)}
}

//troika:kernel
func laplace(z, y, x int, next, u [][][]float64) {
	next[z][y][x] = (u[z][y][x-1] + u[z][y][x+1] + u[z][y-1][x] + u[z][y+1][x] + u[z-1][y][x] + u[z+1][y][x]) * (1.0 / 6)
}

func laplaceChain(g *grids[float64]) calls {
	u, next := g.input(0, 1), g.input(0, 1)
	g.result = u
	return calls{laplaceOver(g.cube(1), next, u), hybrid.Swap(next, u)}
}

// faces sums the six points at distance r along the axes.
func faces(u [][][]float32, z, y, x, r int) float32 {
	return u[z][y][x-r] + u[z][y][x+r] + u[z][y-r][x] + u[z][y+r][x] + u[z-r][y][x] + u[z+r][y][x]
}

// acoustic is the wave equation, to eighth order in space.
//
//troika:kernel
func acoustic(z, y, x int, next, u, older, speed [][][]float32) {
	curvature := -205.0/24*u[z][y][x] + 1.6*faces(u, z, y, x, 1) + -0.2*faces(u, z, y, x, 2) +
		8.0/315*faces(u, z, y, x, 3) + -1.0/560*faces(u, z, y, x, 4)
	next[z][y][x] = 2*u[z][y][x] - older[z][y][x] + speed[z][y][x]*curvature
}

func acousticChain(g *grids[float32]) calls {
	older, u, next := g.input(0, 1), g.input(0, 1), g.input(0, 1)
	g.result = u
	return calls{acousticOver(g.cube(4), next, u, older, g.input(1, 0.1)), hybrid.Swap(older, u), hybrid.Swap(u, next)}
}

// plate relaxes a thin plate, by the biharmonic operator's 13 points.
//
//troika:kernel
func plate(y, x int, next, u [][]float64) {
	near := u[y][x-1] + u[y][x+1] + u[y-1][x] + u[y+1][x]
	corners := u[y-1][x-1] + u[y-1][x+1] + u[y+1][x-1] + u[y+1][x+1]
	far := u[y][x-2] + u[y][x+2] + u[y-2][x] + u[y+2][x]
	next[y][x] = u[y][x] - 0.02*(20*u[y][x]-8*near+2*corners+far)
}

func plateChain(g *grids[float64]) calls {
	u, next := g.input(0, 1), g.input(0, 1)
	g.result = u
	return calls{plateOver(g.square(2), next, u), hybrid.Swap(next, u)}
}

func cross(u [][][]float32, z, y, x int) float32 {
	return u[z][y][x-1] + u[z][y][x+1] + u[z][y-1][x] + u[z][y+1][x]
}

//troika:kernel
func nineteen(z, y, x int, next, u [][][]float32) {
	corners := u[z][y-1][x-1] + u[z][y-1][x+1] + u[z][y+1][x-1] + u[z][y+1][x+1]
	next[z][y][x] = 0.25*u[z][y][x] + 0.0625*faces(u, z, y, x, 1) + 0.03125*(cross(u, z-1, y, x)+corners+cross(u, z+1, y, x))
}

func nineteenChain(g *grids[float32]) calls {
	u, next := g.input(0, 1), g.input(0, 1)
	g.result = u
	return calls{nineteenOver(g.cube(1), next, u), hybrid.Swap(next, u)}
}

// life is Conway's game.
//
//troika:kernel
func life(y, x int, next, u [][]uint8) {
	around := u[y-1][x-1] + u[y-1][x] + u[y-1][x+1] + u[y][x-1] + u[y][x+1] + u[y+1][x-1] + u[y+1][x] + u[y+1][x+1]
	var alive uint8
	if around == 3 || around == 2 && u[y][x] == 1 {
		alive = 1
	}
	next[y][x] = alive
}

func lifeChain(g *grids[uint8]) calls {
	u, next := g.input(0, 2), g.input(0, 2)
	g.result = u
	return calls{lifeOver(g.square(1), next, u), hybrid.Swap(next, u)}
}
