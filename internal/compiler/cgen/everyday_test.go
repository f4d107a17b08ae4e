package cgen

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/compiler/ir"
)

// EverydayKernels translates testdata/kernels. The translator imports this
// package, so an external test file provides it.
var EverydayKernels func(t *testing.T) []*ir.Kernel

func everyday(t *testing.T, names ...string) []*ir.Kernel {
	needTool(t, "go")
	all := EverydayKernels(t)
	if len(names) == 0 {
		return all
	}
	return mapped(names, func(name string) *ir.Kernel {
		return all[slices.IndexFunc(all, func(k *ir.Kernel) bool { return k.Desc.Name == name })]
	})
}

func TestExplain(t *testing.T) {
	for name, want := range map[string]string{
		"heat":      "8 lanes.*\nform rows4",
		"periodic":  "16 lanes.*\n$",
		"guarded":   "16 lanes.*\nform rows4.*\n$",
		"blur":      "16 lanes.*\n16 bits suffice.*\nform rows2.*\n$",
		"convolve":  "16 lanes.*\n$",
		"refine":    "8 lanes.*\n$",
		"drift":     "16 lanes.*\n$",
		"gravity":   "16 lanes.*\nform vectors4.*\n$",
		"price":     "8 lanes.*\nform vectors4.*\n$",
		"flux":      "in common are computed once",
		"sparse":    "(?s)x is gathered.*scalar loop is tried first",
		"histogram": "bins is added to lane by lane",
		"nearest":   "points is read lane by lane",
	} {
		assert.Regexp(t, want, Explain(everyday(t, name)[0]), name)
	}
	big := &ir.Kernel{Desc: abi.Kernel{Rank: 1}, Locals: []*ir.Local{{T: ir.F64, Len: 1000}}}
	assert.Contains(t, Explain(big), "8 lanes")
	big.Desc.InOrder = new(abi.InOrder)
	assert.Contains(t, Explain(big), "not vectorised: its local arrays take 8000 bytes")

	branchy := &ir.Kernel{Desc: abi.Kernel{Rank: 1}}
	flag := &ir.Elem{Array: &ir.Array{}, T: ir.Bool, Index: []ir.Expr{&ir.Index{}}}
	for range 3000 {
		branchy.Body = []ir.Stmt{&ir.If{Cond: flag, Else: branchy.Body}}
	}
	assert.Contains(t, Explain(branchy), "not vectorised: it has 3000 branches and 3000 accesses")

	for range 3000 - 300 {
		branchy.Body = branchy.Body[0].(*ir.If).Else
	}
	ir.Walk(branchy.Body, func(s ir.Stmt) {
		if s, ok := s.(*ir.If); ok {
			s.Then = []ir.Stmt{&ir.Assert{Cond: ir.Truth(false)}}
		}
	})
	assert.Contains(t, Explain(branchy), "the limit for vectors is 200")
}

// everydayInvocation makes arrays of positive numbers, and small rising integers
// that serve as subscripts. A row of the span may cross a leaf's end.
func everydayInvocation(k *ir.Kernel, rng *rand.Rand) (in invocation) {
	last, width := k.Desc.Rank-1, 40+rng.IntN(120)
	if k.Desc.SumsFloats() && k.Desc.Name != "price" {
		width += abi.LeafLen
	}
	for axis := range last {
		in.span.Lo[axis], in.span.Hi[axis] = 1, 2+rng.IntN(3)
	}
	in.span.Lo[last], in.span.Hi[last], in.span.Stream = 1+rng.IntN(9), width-1-rng.IntN(3), rng.IntN(2)
	in.scalars = make([]byte, (k.Desc.ScalarBytes+7)/8*8)
	ir.InspectAll(k.Body, func(e ir.Expr) {
		if p, ok := e.(*ir.Param); ok {
			writeBits(in.scalars[p.Offset:], ir.Apply(ir.Convert, p.T, ir.Float(ir.F64, map[bool]float64{true: 0.03, false: 3}[p.T.IsFloat()])).(*ir.Const))
		}
	})
	rows := 8
	switch k.Desc.Name {
	case "relax":
		in.span.Checker = 1 + rng.IntN(2)
	case "periodic", "guarded", "blur", "convolve":
		in.span.Lo, in.span.Hi[1] = [3]int{}, width
	case "coarsen":
		width *= 2
	case "histogram":
		width = 256
	case "nearest":
		rows, width = width, 3
	}
	for i, a := range k.Arrays {
		view, n := abi.View{Offset: rng.IntN(8)}, 1
		for axis := a.Rank - 1; axis >= 0; axis-- {
			view.Len[axis], view.Stride[axis] = rows, n
			if axis == a.Rank-1 && (a.Rank > 1 || k.Desc.Name != "nearest") {
				view.Len[axis] = width
			} else if k.Desc.Arrays[i].Name == "centres" {
				view.Len[axis] = 5
			}
			n *= view.Len[axis]
		}
		data, t := zeroed(a, n, &view), a.Type
		if t == ir.Invalid {
			t = ir.F32
		}
		for j := 0; j*t.Size() < len(data) && !a.Bins; j++ {
			v := 3*rng.Float64() + 0.1
			if t.IsInt() {
				v = float64(j/4*3 + rng.IntN(3))
			}
			writeBits(data[j*t.Size():], ir.Apply(ir.Convert, t, ir.Float(ir.F64, v)).(*ir.Const))
		}
		in.views, in.arrays = append(in.views, view), append(in.arrays, data)
	}
	return in
}

func TestEverydayKernelsMatchTheInterpreter(t *testing.T) {
	if testing.Short() {
		t.Skip("the random kernels are enough for a short run")
	}
	ks := everyday(t)
	m, rng := startMachine(t, toolchains[0], ks), rand.New(rand.NewPCG(3, 4))
	for i, k := range ks {
		for range 3 {
			assert.False(t, m.check(t, i, everydayInvocation(k, rng)), "%s faulted", k.Desc.Name)
		}
	}
}

// The user's own C flags may offer the compiler a fused multiply-add, and omit -O2.
func TestAssemblyIsPackedAndUnfused(t *testing.T) {
	dir := writePackage(t, everyday(t, "heat", "sparse", "flux", "rotate"))
	for _, c := range []struct {
		toolchain
		unit, arch, packed string
	}{
		{toolchains[0], "-UTK_BYTES", "-march=skylake-avx512", `vsqrtpd\s+%zmm`},
		{toolchains[0], "-DTK_BYTES=16", "-march=haswell", `mulpd\s.*%xmm`},
		{toolchains[1], "-UTK_BYTES", "-march=haswell", `vdivpd\s.*%ymm`},
		{toolchains[2], "-DTK_BYTES=16", "-march=armv8.3-a", `fdiv\s+v\d+\.2d`},
	} {
		c.flags = []string{"-O0", c.arch}
		text, err := c.compile(t, dir, "-S", "-o", "-", c.unit, "loops.c")
		require.NoError(t, err, "%.2000s", text)
		assert.True(t, regexp.MustCompile(c.packed).MatchString(text), "%s %s lacks %s", c.cc, c.unit, c.packed)
		assert.Empty(t, regexp.MustCompile(`\s(vfn?m(add|sub)\w*|fn?m(add|sub|la|ls)|fcmla)\s`).FindString(text), "%s %s", c.cc, c.unit)
	}
}

func TestFastMathIsRefused(t *testing.T) {
	dir := writePackage(t, everyday(t, "heat"))
	for _, c := range toolchains[:2] {
		_, err := c.compile(t, dir, "-fsyntax-only", "loops.c")
		require.NoError(t, err)
		text, err := c.compile(t, dir, "-ffast-math", "-fsyntax-only", "loops.c")
		assert.Error(t, err)
		assert.Contains(t, text, "remove -ffast-math")
	}
}

func TestPointNeedsNoDoublesUnlessTheKernelDoes(t *testing.T) {
	needTool(t, "clang")
	const macros = `
#define TK_NAME(x) x
#define TK_ENV TK_GLOBAL elem_0 *a
#define TK_AT_0(i) a[i]
#define TK_WORD(w) (tk_u64)w
`
	file := filepath.Join(t.TempDir(), "drift.cl")
	require.NoError(t, os.WriteFile(file, []byte(abi.Prelude+macros+Point(everyday(t, "drift")[0])), 0o644))
	args := strings.Fields("-DTK_OPENCL -cl-std=CL1.2 -target spir64 -Xclang -cl-ext=-all -Werror -fsyntax-only")
	text, err := exec.Command("clang", append(args, file)...).CombinedOutput()
	assert.NoError(t, err, "%s", text)
}

func TestOutputIsReproducible(t *testing.T) {
	ks := []*ir.Kernel{randomKernel(1), randomKernel(2), randomStencil(3)}
	files := func(path string) map[string][]byte { return Package(path, mapped(ks, LoopsOf), "") }
	assert.Equal(t, files("a/loops"), files("a/loops"))
	assert.NotEqual(t, files("a/loops")["loops.c"], files("b/loops")["loops.c"], "tables need names of their own")
}
