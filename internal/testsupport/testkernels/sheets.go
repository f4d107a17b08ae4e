package testkernels

// Pull2 is Recur2 with no result, and its second neighbour in another array.
//
//troika:kernel ordered
func Pull2(y, x int, u, v [][]float64, d Offsets) {
	u[y][x] = float64(u[y][x]*0.25) + float64(u[y+d.Y0][x+d.X0]*0.5) - float64(v[y+d.Y1][x+d.X1]*0.375)
}

// Pull3 is Pull2 for three axes.
//
//troika:kernel ordered
func Pull3(z, y, x int, u, v [][][]float64, d Offsets) {
	u[z][y][x] = float64(u[z][y][x]*0.25) + float64(u[z+d.Z0][y+d.Y0][x+d.X0]*0.5) - float64(v[z+d.Z1][y+d.Y1][x+d.X1]*0.375)
}
