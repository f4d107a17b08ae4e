package kernels

import (
	"cmp"
	"errors"
	"math"

	"github.com/troika/troika/hybrid"
)

// Sparse is a sparse matrix that has been prepared for products. It never changes.
type Sparse[T Float] struct {
	rows, columns int
	values        *hybrid.Array[T]

	// It is kept either in rows or in bands.
	start, column *hybrid.Array[int32]
	diagonals     *hybrid.Array[diagonal]
	bands         *hybrid.Array[band]
}

// NewSparse copies a matrix in compressed sparse row form: the entries of row i are
// numbers start[i] up to start[i+1] of column and value. A row may have its columns in any
// order, and repeat them.
func NewSparse[T Float](rt *hybrid.Runtime, columns int, start, column []int32, value []T) (*Sparse[T], error) {
	if err := checkRows(columns, start, column, len(value)); err != nil {
		return nil, err
	}
	a := &Sparse[T]{rows: len(start) - 1, columns: columns}
	var e1, e2, e3 error
	if l, ok := cutBands(bandRows[T](), start, column); ok {
		a.values, e1 = hybrid.FromSlice(rt, piecesOf(l, start, value), l.pieces, l.height)
		a.diagonals, e2 = hybrid.FromSlice(rt, l.diagonals)
		a.bands, e3 = hybrid.FromSlice(rt, l.bands)
	} else {
		a.values, e1 = hybrid.FromSlice(rt, value)
		a.column, e2 = hybrid.FromSlice(rt, column)
		a.start, e3 = hybrid.FromSlice(rt, start)
	}
	if err := cmp.Or(e1, e2, e3); err != nil {
		return nil, errors.Join(err, a.Close())
	}
	return a, nil
}

func checkRows(columns int, start, column []int32, values int) error {
	switch {
	case len(start) == 0 || len(start) > math.MaxInt32:
		return badArgument("NewSparse", "start has %d elements; it needs one more than the rows, of which there may be up to %d", len(start), math.MaxInt32-1)
	case columns < 0:
		return badArgument("NewSparse", "the matrix has %d columns", columns)
	case len(column) != values:
		return badArgument("NewSparse", "column has %d elements and value has %d", len(column), values)
	}
	least := int32(0)
	for i, at := range start {
		if at < least || int(at) > values {
			return badArgument("NewSparse", "start[%d] is %d; it must be from %d to %d", i, at, least, values)
		}
		least = at
	}
	for k := start[0]; k < least; k++ {
		if column[k] < 0 || int(column[k]) >= columns {
			return badArgument("NewSparse", "column[%d] is %d, and the matrix has %d columns", k, column[k], columns)
		}
	}
	return nil
}

// Mul returns a call that sets y to the product of the matrix and x. y must not share memory with x.
//
// Each element starts at +0 and takes its row's products in the order in which they were
// given, each rounded first: sum += value[k] * x[column[k]].
func (a *Sparse[T]) Mul(y, x *hybrid.Array[T]) hybrid.Call {
	if a == nil || a.values == nil {
		return hybrid.Refuse(badArgument("Mul", "the matrix was not made by NewSparse"))
	}
	rows, e1 := vectors("Mul", y)
	_, e2 := vectors("Mul", x)
	switch err := cmp.Or(e1, e2); {
	case err != nil:
		return hybrid.Refuse(err)
	case y.Len() != a.rows || x.Len() != a.columns:
		return hybrid.Refuse(badArgument("Mul", "the matrix has %d rows and %d columns, but y has %d elements and x has %d", a.rows, a.columns, y.Len(), x.Len()))
	case !a.Banded():
		type over = func(_ hybrid.Box1, y, x, value *hybrid.Array[T], column, start *hybrid.Array[int32]) hybrid.Call
		return instance[over](rowProduct32Over, rowProduct64Over)(rows, y, x, a.values, a.column, a.start)
	}
	type over = func(_ hybrid.Box2, y, x, pieces *hybrid.Array[T], _ *hybrid.Array[diagonal], _ *hybrid.Array[band]) hybrid.Call
	return instance[over](bandProduct32Over, bandProduct64Over)(hybrid.Range2(0, a.bands.Len(), 0, bandRows[T]()), y, x, a.values, a.diagonals, a.bands)
}

// Banded reports whether neighbouring rows have enough diagonals in common for products to
// run on vectors. Otherwise they take a row at a time.
func (a *Sparse[T]) Banded() bool { return a.bands != nil }

// Close frees the matrix's arrays.
func (a *Sparse[T]) Close() error {
	return errors.Join(closeIfMade(a.values), closeIfMade(a.start), closeIfMade(a.column), closeIfMade(a.diagonals), closeIfMade(a.bands))
}

func closeIfMade[T any](a *hybrid.Array[T]) error {
	if a == nil {
		return nil
	}
	return a.Close()
}

func rowProduct[T Float](i int, x, value []T, column, start []int32) (sum T) {
	for k, end := int(start[i]), int(start[i+1]); k < end; k++ {
		sum += value[k] * x[column[k]]
	}
	return sum
}

//troika:kernel
func rowProduct32(i int, y, x, value []float32, column, start []int32) {
	y[i] = rowProduct(i, x, value, column, start)
}

//troika:kernel
func rowProduct64(i int, y, x, value []float64, column, start []int32) {
	y[i] = rowProduct(i, x, value, column, start)
}
