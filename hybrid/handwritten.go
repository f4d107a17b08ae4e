package hybrid

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"reflect"
	"slices"
	"strconv"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/device"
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
type ArrayUse struct {
	name  string
	write bool
	axes  []Subscript
}

// Reads declares an array that a kernel only reads, with a subscript for each of
// its axes. Offsets may reach past the array's edges, which the code must guard.
func Reads(name string, axes ...Subscript) ArrayUse { return ArrayUse{name, false, slices.Clone(axes)} }

// Writes declares an array that a kernel writes, and may read, at the subscripts.
func Writes(name string, axes ...Subscript) ArrayUse { return ArrayUse{name, true, slices.Clone(axes)} }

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

// kind returns the kind of device that runs the variant, or "" if it does not
// have exactly one form.
func (v *Variant) kind() device.Kind {
	switch {
	case v.Go != nil && v.CUDA == "" && v.OpenCL == "":
		return device.CPU
	case v.Go == nil && v.CUDA != "" && v.OpenCL == "":
		return device.CUDA
	case v.Go == nil && v.CUDA == "" && v.OpenCL != "":
		return device.OpenCL
	}
	return ""
}

// Kernel is a hand-written kernel, usable with any Runtime.
type Kernel struct {
	spec   KernelSpec
	abi    abi.Kernel
	starts map[*Variant]setting // with the values that the parameters had at first
}

// NewKernel checks a spec and makes a kernel of it. Make each kernel once: a
// runtime keeps what it compiles and learns for one until it is closed.
func NewKernel(spec KernelSpec) (*Kernel, error) {
	spec.Arrays, spec.Variants = slices.Clone(spec.Arrays), slices.Clone(spec.Variants)
	k := &Kernel{spec: spec, abi: abi.Kernel{Name: spec.Name, Rank: spec.Rank, Cost: 10}}
	if err := k.check(); err != nil {
		return nil, fmt.Errorf("hybrid: NewKernel %q: %w", spec.Name, err)
	}
	digest := sha256.New()
	k.starts = map[*Variant]setting{}
	for i := range spec.Variants {
		v := &spec.Variants[i]
		k.starts[v] = k.settingOf(v)
		fmt.Fprintf(digest, "%q", []string{v.Name, v.CUDA, v.OpenCL})
	}
	k.abi.Hash = hex.EncodeToString(digest.Sum(nil))
	for _, use := range spec.Arrays {
		k.declare(use)
	}
	return k, nil
}

func (k *Kernel) check() error {
	spec := &k.spec
	switch {
	case spec.Name == "":
		return invalid("it has no name")
	case spec.Rank < 1 || spec.Rank > 3:
		return invalid("its rank is %d, not 1 to 3", spec.Rank)
	case len(spec.Variants) == 0:
		return invalid("it has no variant")
	case slices.Min(spec.Align[:]) < 0 || !(spec.Tolerance >= 0):
		return invalid("Align %v and Tolerance %v must not be negative", spec.Align, spec.Tolerance)
	}
	for _, use := range spec.Arrays {
		if len(use.axes) < 1 || len(use.axes) > abi.MaxRank {
			return invalid("array %q has %d subscripts; give one for each of its 1 to %d axes", use.name, len(use.axes), abi.MaxRank)
		}
		for _, s := range use.axes {
			if s.loop < 0 || s.loop >= spec.Rank || s.lo > s.hi {
				return invalid("array %q has a subscript with loop index %d and offsets %d to %d", use.name, s.loop, s.lo, s.hi)
			}
		}
	}
	for i := range spec.Variants {
		v := &spec.Variants[i]
		if v.kind() == "" {
			return invalid("variant %d needs exactly one of Go, CUDA and OpenCL", i+1)
		}
		if v.Name == "" {
			v.Name = string(v.kind()) + strconv.Itoa(i+1)
		}
		if slices.ContainsFunc(spec.Variants[:i], func(w Variant) bool { return w.Name == v.Name }) {
			return invalid("two variants are named %q", v.Name)
		}
		if _, err := param.NewSpace(v.Params...); err != nil {
			return fmt.Errorf("variant %s: %w", v.Name, err)
		}
		if err := checkDefines(v); err != nil {
			return err
		}
	}
	return nil
}

// declare describes a footprint as troikagen would: as an access that may be
// made, and as one, of the offset nearest to 0, that must be in range.
func (k *Kernel) declare(use ArrayUse) {
	array := len(k.abi.Arrays)
	may := abi.Access{Array: array, Write: use.write, Site: array}
	must := abi.Access{Array: array, Site: array, Unchecked: true}
	number := func(n int) *abi.Expr { return &abi.Expr{Op: abi.Const, N: n} }
	for axis, s := range use.axes {
		at := func(lo, hi int) *abi.Expr {
			return &abi.Expr{
				Op: abi.Add, X: &abi.Expr{Op: abi.Mul, X: &abi.Expr{Op: abi.Index, N: s.loop}, Y: number(s.scale)},
				Y: &abi.Expr{Op: abi.Between, X: number(lo), Y: number(hi)},
			}
		}
		reach, nearest := at(s.lo, s.hi), min(max(0, s.lo), s.hi)
		if s.scale == 0 {
			last := &abi.Expr{Op: abi.Sub, X: &abi.Expr{Op: abi.Len, N: array, M: axis}, Y: number(1)}
			reach, nearest = &abi.Expr{Op: abi.Between, X: number(0), Y: last}, 0
		}
		may.Index, must.Index = append(may.Index, reach), append(must.Index, at(nearest, nearest))
	}
	k.abi.Arrays = append(k.abi.Arrays, abi.Array{Name: use.name, Rank: len(use.axes)})
	k.abi.Accesses = append(k.abi.Accesses, may, must)
	k.abi.Sites = append(k.abi.Sites, abi.Site{Pos: "as declared", What: "index out of range in " + use.name})
}

// Over returns a call of the kernel. The arguments are its arrays, in the order
// of the spec, and then any scalars, which are numbers, bools or pointer-free
// structs and are captured now.
func (k *Kernel) Over(box Box, args ...any) Call {
	if k == nil || box == nil {
		return Call{&call{err: invalid("Over needs a Kernel and a Box")}}
	}
	c := &call{kernel: &k.abi, hand: k, box: box.indices()}
	if err := c.takeArguments(args); err != nil {
		c.err = fmt.Errorf("kernel %s: %w", k.spec.Name, err)
	}
	return Call{c}
}

func (c *call) takeArguments(args []any) error {
	k := c.kernel
	if c.box.Rank != k.Rank || c.box.Checker != 0 {
		return invalid("it takes a Box%d with no Checker", k.Rank)
	}
	operands := make([]Operand, len(k.Arrays))
	for i := range operands {
		if i < len(args) {
			operands[i], _ = args[i].(Operand)
		}
		if operands[i] == nil {
			return invalid("argument %d must be the array %s", i+1, k.Arrays[i].Name)
		}
	}
	c.setOperands(operands)
	c.values = slices.Clone(args[len(operands):])
	for i, v := range c.values {
		if t := reflect.TypeOf(v); t == nil || !plainData(t) || t.Size() == 0 {
			return invalid("scalar %d has type %T; use a number, a bool or a pointer-free struct", i, v)
		}
	}
	return c.checkArguments()
}
