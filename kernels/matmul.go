package kernels

import (
	"cmp"
	_ "embed"
	"fmt"
	"sync"

	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/runtime/direct"
	"github.com/troika/troika/kernels/internal/gemm"
	"github.com/troika/troika/param"
)

// MatMul returns a call that sets c to the matrix product of a and b. c must
// not share memory with them.
//
// Each element starts at +0 and takes one fused multiply-add for each k in rising
// order: sum = FMA(a[y][k], b[k][x], sum).
func MatMul[T Float](c, a, b *hybrid.Array[T]) hybrid.Call {
	sc, e1 := shapeOf("MatMul", c, 2)
	sa, e2 := shapeOf("MatMul", a, 2)
	sb, e3 := shapeOf("MatMul", b, 2)
	if err := cmp.Or(e1, e2, e3); err != nil {
		return hybrid.Refuse(err)
	}
	rows, depth, columns := sa[0], sa[1], sb[1]
	if sb[0] != depth || sc[0] != rows || sc[1] != columns {
		return hybrid.Refuse(badArgument("MatMul", "shapes %v and %v cannot give %v; they must be [m k], [k n] and [m n]", sa, sb, sc))
	}
	all := hybrid.Range2(0, rows, 0, columns)
	if depth == 0 {
		return instance[func(hybrid.Box2, *hybrid.Array[T]) hybrid.Call](zero32Over, zero64Over)(all, c)
	}
	kernels, err := instance[func() (products[T], error)](products32, products64)()
	if err != nil {
		return hybrid.Refuse(err)
	}
	// Each part packs its own copy of b, so parts are tall unless that would idle
	// threads. A few rows only stream b, which goes faster in long runs.
	grain, cores := 0, (*direct.Runtime)(handle(c).Runtime()).Cores()
	for grain < smallGrain && (rows/matMulGrains[grain][0])*(columns/matMulGrains[grain][1]) < 8*cores {
		grain++
	}
	if flat := matMulGrains[flatGrain]; rows <= flat[0] && columns > flat[1]*(cores-1) {
		grain = flatGrain
	}
	return kernels[grain].Over(all, c, a, b, depth)
}

//troika:kernel
func zero32(y, x int, c [][]float32) { c[y][x] = 0 }

//troika:kernel
func zero64(y, x int, c [][]float64) { c[y][x] = 0 }

// matMulGrains are the smallest parts into which a product may be cut.
var matMulGrains = [...][3]int{{384, 256}, {192, 128}, smallGrain: {48, 64}, flatGrain: {8, 512}}

const smallGrain, flatGrain = 2, 3

// products holds a kernel for each grain.
type products[T Float] [len(matMulGrains)]*hybrid.Kernel

var (
	//go:embed c/matmul.c
	matMulSource string

	products32 = sync.OnceValues(func() (products[float32], error) { return newProducts[float32]("float", "fmaf") })
	products64 = sync.OnceValues(func() (products[float64], error) { return newProducts[float64]("double", "fma") })
)

func matMulFor(element, fma string) string {
	return fmt.Sprintf("#define REAL %s\n#define CUDA_FMA %s\n%s", element, fma, matMulSource)
}

func newProducts[T Float](element, fma string) (all products[T], err error) {
	source := matMulFor(element, fma)
	var whole hybrid.Subscript
	y, x := hybrid.Index(0), hybrid.Index(1)
	for i, grain := range matMulGrains {
		shape := []param.Any{
			param.Ordered("BLOCK_X", 16, 16), param.Ordered("BLOCK_Y", 16, 8, 16),
			param.Ordered("ITEMS_X", 4, 2, 4, 8), param.Ordered("ITEMS_Y", 4, 4, 8),
		}
		all[i], err = hybrid.NewKernel(hybrid.KernelSpec{
			Name: fmt.Sprintf("matmul_%s_%d", element, grain[0]), Rank: 2, Align: grain,
			Arrays: []hybrid.ArrayUse{hybrid.Writes("c", y, x), hybrid.Reads("a", y, whole), hybrid.Reads("b", whole, x)},
			Variants: []hybrid.Variant{
				{Name: "packed", Go: multiplyPart[T]},
				{Name: "cuda", CUDA: source, Entry: "matmul", Params: shape},
				{Name: "opencl", OpenCL: source, Entry: "matmul", Params: shape},
			},
		})
		if err != nil {
			break
		}
	}
	return all, err
}

func multiplyPart[T Float](p hybrid.Part) error {
	from := func(array, y, x int) gemm.Matrix[T] {
		data, stride := hybrid.Data[T](p, array)
		return gemm.Matrix[T]{Data: data[y*stride[0]+x:], Stride: stride[0]}
	}
	y, x := p.Lo[0], p.Lo[1]
	gemm.Multiply(from(0, y, x), from(1, y, 0), from(2, 0, x), p.Hi[0]-y, p.Hi[1]-x, hybrid.Scalar[int](p, 0))
	return nil
}
