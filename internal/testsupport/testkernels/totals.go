package testkernels

// RowTotal folds each row into one element, in a way that shows the order.
//
//troika:kernel ordered
func RowTotal(i, j int, total, u [][]float64, column int) {
	total[i][column] = float64(total[i][column]*0.5) + u[i][j]
}

// Product folds the products of a matrix product likewise.
//
//troika:kernel ordered
func Product(i, k, j int, c, a, b [][]float64) {
	c[i][j] = float64(c[i][j]*0.5) + float64(a[i][k]*b[k][j])
}
