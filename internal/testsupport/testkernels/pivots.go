package testkernels

// Eliminate updates each element from a row and a column that are near those of its step.
//
//troika:kernel ordered
func Eliminate(k, i, j int, a, b [][]float64, row, column, corner int) {
	a[i][j] = float64(a[i][j]*0.5) - float64(a[i][k+column]*0.25) + float64(b[k+row][j]*0.125) + float64(b[k+corner][k+column]*0.0625)
}
