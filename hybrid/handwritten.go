package hybrid

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/troika/troika/internal/runtime/chain"
	"github.com/troika/troika/internal/runtime/errs"
	"github.com/troika/troika/internal/runtime/footprint"
	"github.com/troika/troika/internal/runtime/handwritten"
	"github.com/troika/troika/internal/runtime/memory"
	"github.com/troika/troika/param"
)

// KernelSpec describes a hand-written kernel: one loop, in one or more variants.
//
// Troika cannot read such code, so it takes the declared footprints on trust. A
// variant that strays outside them, or whose bits depend on where the box is
// cut, breaks the promises that generated kernels keep.
type KernelSpec struct {
	Name   string
	Rank   int        // loop axes, 1 to 3
	Arrays []ArrayUse // the array arguments, in order

	// Align makes every cut along an axis fall on a multiple of its entry, the
	// box's own ends aside. 0 means anywhere.
	Align [3]int

	// Variants are the alternatives. The first that can run here is the
	// reference: each other one, with each setting of its parameters, is compared
	// with it on scratch copies before it is used, and dropped if it differs.
	Variants []Variant

	// Tolerance, if not 0, lets float elements x and y differ by up to
	// Tolerance * max(1, |x|). Otherwise they must agree bit for bit.
	Tolerance float64
}

// ArrayUse is the footprint of a kernel on one array.
type ArrayUse struct{ use handwritten.ArrayUse }

// Reads declares an array that a kernel only reads, with a subscript for each of
// its axes. Offsets may reach past the array's edges, which the code must guard.
func Reads(name string, axes ...Subscript) ArrayUse { return arrayUse(name, false, axes) }

// Writes declares an array that a kernel writes, and may read, at the subscripts.
func Writes(name string, axes ...Subscript) ArrayUse { return arrayUse(name, true, axes) }

func arrayUse(name string, write bool, axes []Subscript) ArrayUse {
	use := handwritten.ArrayUse{Name: name, Write: write}
	for _, s := range axes {
		use.Axes = append(use.Axes, handwritten.Subscript{Loop: s.loop, Scale: s.scale, Lo: s.lo, Hi: s.hi})
	}
	return ArrayUse{use}
}

// Subscript is the indices that one point may touch along one axis of an array.
// The zero Subscript is the whole axis.
type Subscript struct{ loop, scale, lo, hi int }

// Index is the subscript that equals a loop index, counted from 0.
func Index(loop int) Subscript { return Subscript{loop: loop, scale: 1} }

// Times multiplies a subscript by n.
func (s Subscript) Times(n int) Subscript { return Subscript{s.loop, s.scale * n, s.lo * n, s.hi * n} }

// Plus adds any offset from lo to hi inclusive: Index(0).Plus(-1, 1) is a halo of one.
func (s Subscript) Plus(lo, hi int) Subscript {
	return Subscript{s.loop, s.scale, s.lo + lo, s.hi + hi}
}

// Variant is one way to run a hand-written kernel. It has exactly one of Go,
// CUDA and OpenCL; docs/handwritten.md gives the signature that source must have.
type Variant struct {
	Name string

	// Go runs the points of one part of the box. Several calls may run at once.
	// An error or a panic is a fault of the kernel.
	Go func(Part) error

	CUDA, OpenCL string
	Entry        string // the source's kernel function; the spec's Name if empty

	// Params are tuned with the variant. Source gets each as a #define. Those named
	// BLOCK_X, BLOCK_Y, BLOCK_Z, ITEMS_X, ITEMS_Y and ITEMS_Z also shape the launch.
	Params []param.Any
	// Legal, if set, says which settings of Params may be tried.
	Legal param.Constraint
}

// Kernel is a hand-written kernel, usable with any Runtime.
type Kernel struct{ inner *handwritten.Kernel }

// NewKernel checks a spec and makes a kernel of it. Make each kernel once, since a runtime
// compares the variants of a new one again.
func NewKernel(spec KernelSpec) (*Kernel, error) {
	inner := handwritten.Spec{Name: spec.Name, Rank: spec.Rank, Align: spec.Align, Tolerance: spec.Tolerance}
	for _, a := range spec.Arrays {
		inner.Arrays = append(inner.Arrays, a.use)
	}
	for _, v := range spec.Variants {
		variant := handwritten.Variant{Name: v.Name, CUDA: v.CUDA, OpenCL: v.OpenCL, Entry: v.Entry, Params: v.Params, Legal: v.Legal}
		if run := v.Go; run != nil {
			variant.Go = func(box *footprint.Box, args handwritten.Arguments) error {
				return run(Part{[3]int(box.Lo[:]), [3]int(box.Hi[:]), args})
			}
		}
		inner.Variants = append(inner.Variants, variant)
	}
	k, err := handwritten.New(inner)
	if err != nil {
		return nil, fmt.Errorf("hybrid: NewKernel %q: %w", spec.Name, err)
	}
	return &Kernel{k}, nil
}

// Over returns a call of the kernel. The arguments are its arrays, in the order of the spec, and
// then any scalars, which are numbers, bools or pointer-free structs and are captured now.
func (k *Kernel) Over(box Box, args ...any) Call {
	if k == nil || k.inner == nil || box == nil {
		return Refuse(errs.Invalid("Over needs a Kernel and a Box"))
	}
	c := chain.NewCall(k.inner.ABI, len(k.inner.Arrays), 0)
	c.Box, c.Hand = box.indices(), &chain.HandCall{Kernel: k.inner}
	if err := takeArguments(c, args); err != nil {
		return Refuse(fmt.Errorf("kernel %s: %w", k.inner.Name, err))
	}
	c.Check()
	return Call{c}
}

func takeArguments(c *chain.Call, args []any) error {
	k := c.Kernel
	if c.Box.Rank != k.Rank || c.Box.Checker != 0 {
		return errs.Invalid("it takes a Box%d with no Checker", k.Rank)
	}
	for i := range c.Arrays {
		var operand Operand
		if i < len(args) {
			operand, _ = args[i].(Operand)
		}
		if operand == nil {
			return errs.Invalid("argument %d must be the array %s", i+1, k.Arrays[i].Name)
		}
		c.Arrays[i] = operand.array()
	}
	c.Hand.Values = slices.Clone(args[len(c.Arrays):])
	for i, v := range c.Hand.Values {
		if t := reflect.TypeOf(v); t == nil || !memory.IsPlainData(t) {
			return errs.Invalid("scalar %d has type %T; use a number, a bool or a pointer-free struct", i, v)
		}
	}
	return nil
}
