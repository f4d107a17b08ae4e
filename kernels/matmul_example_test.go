package kernels_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"gonum.org/v1/gonum/mat"

	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/kernels"
)

func ExampleMatMul() {
	rt, err := hybrid.Open()
	if err != nil {
		log.Fatal(err)
	}
	defer rt.Close()
	borrow := func(m *mat.Dense) (*hybrid.Array[float64], error) {
		raw := m.RawMatrix()
		return hybrid.WrapStrided(rt, raw.Data, []int{raw.Rows, raw.Cols}, []int{raw.Stride, 1})
	}
	square := mat.NewDense(2, 2, nil)
	a, e1 := borrow(mat.NewDense(2, 2, []float64{1, 2, 3, 4}))
	c, e2 := borrow(square)
	if err := errors.Join(e1, e2, hybrid.NewFor(rt, "square").Run(context.Background(), kernels.MatMul(c, a, a))); err != nil {
		log.Fatal(err)
	}
	fmt.Println(square.RawMatrix().Data)
	// Output: [7 10 15 22]
}
