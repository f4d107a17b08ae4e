package kernels

import (
	"cmp"
	_ "embed"
	"fmt"
	"sync"
	"unsafe"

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

// matMulShape returns the parameters of c/matmul.c for a grain. Each default gives a thread enough
// sums that three in four of its instructions are FMAs. A small product needs small tiles to
// fill a GPU, but float64 takes twice the loads, and so has no small tile by default.
func matMulShape[T Float](grain int) []param.Any {
	blockY, items := 16, 8
	switch {
	case unsafe.Sizeof(T(0)) == 8:
		blockY = 8
	case grain >= smallGrain:
		items = 4
	}
	return []param.Any{
		param.Ordered("BLOCK_X", 16, 16), param.Ordered("BLOCK_Y", blockY, 8, 16),
		param.Ordered("ITEMS_X", items, 4, 8), param.Ordered("ITEMS_Y", items, 4, 8),
	}
}

func newProducts[T Float](element, fma string) (all products[T], err error) {
	for i, grain := range matMulGrains {
		if all[i], err = hybrid.NewKernel(matMulSpec[T](element, fma, grain, matMulShape[T](i))); err != nil {
			break
		}
	}
	return all, err
}

func matMulSpec[T Float](element, fma string, grain [3]int, shape []param.Any) hybrid.KernelSpec {
	source := matMulFor(element, fma)
	var whole hybrid.Subscript
	y, x := hybrid.Index(0), hybrid.Index(1)
	return hybrid.KernelSpec{
		Name: fmt.Sprintf("matmul_%s_%d", element, grain[0]), Rank: 2, Align: grain,
		Arrays: []hybrid.ArrayUse{hybrid.Writes("c", y, x), hybrid.Reads("a", y, whole), hybrid.Reads("b", whole, x)},
		Variants: []hybrid.Variant{
			{Name: "packed", Go: multiplyPart[T]},
			{Name: "cuda", CUDA: source, Entry: "matmul", Params: shape},
			{Name: "opencl", OpenCL: source, Entry: "matmul", Params: shape},
		},
	}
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
