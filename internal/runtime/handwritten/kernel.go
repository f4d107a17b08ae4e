// Package handwritten describes kernels that users write themselves, in one or more
// variants, and runs one variant over a box.
package handwritten

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"weak"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/device"
	"github.com/troika/troika/internal/runtime/errs"
	"github.com/troika/troika/internal/runtime/footprint"
	"github.com/troika/troika/internal/runtime/memory"
	"github.com/troika/troika/param"
)

// guessCost stands for the operations in one point, which nobody has counted.
const guessCost = 10

// Spec, ArrayUse, Subscript and Variant mirror the types of package hybrid.
type (
	Spec struct {
		Name      string
		Rank      int
		Arrays    []ArrayUse
		Align     [3]int
		Variants  []Variant
		Tolerance float64
	}
	ArrayUse struct {
		Name  string
		Write bool
		Axes  []Subscript
	}
	// Subscript is Scale times a loop index, plus an offset from Lo to Hi. With a Scale
	// of 0 it is the whole axis.
	Subscript struct{ Loop, Scale, Lo, Hi int }
	Variant   struct {
		Name         string
		Go           func(*footprint.Box, Arguments) error
		CUDA, OpenCL string
		Entry        string
		Params       []param.Any
		Legal        param.Constraint
	}
)

// Arguments is what a Go function gets of a call.
type Arguments struct {
	Arrays []*memory.Array
	Views  []abi.View
	Values []any // the scalars
}

// Kind returns the kind of device that runs the variant, or "" if it does not have
// exactly one form.
func (v *Variant) Kind() device.Kind {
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

// Kernel is a checked Spec. It never changes.
type Kernel struct {
	Spec
	// ABI gives its footprint. It has no code, and does not keep the Kernel alive.
	ABI *abi.Kernel
	// Key identifies it without keeping anything alive.
	Key weak.Pointer[abi.Kernel]
	// Starts has each variant with the values that its parameters had at first.
	Starts []Setting
}

// New checks a spec, which it keeps, and makes a kernel of it.
func New(spec Spec) (*Kernel, error) {
	if err := spec.check(); err != nil {
		return nil, err
	}
	k := &Kernel{Spec: spec, ABI: &abi.Kernel{Name: spec.Name, Rank: spec.Rank, Cost: guessCost}}
	k.Key = weak.Make(k.ABI)
	digest := sha256.New()
	for i, v := range spec.Variants {
		k.Starts = append(k.Starts, k.Setting(i))
		fmt.Fprintf(digest, "%q", []string{v.Name, v.CUDA, v.OpenCL})
	}
	k.ABI.Hash = hex.EncodeToString(digest.Sum(nil))
	for _, use := range spec.Arrays {
		declare(k.ABI, use)
	}
	return k, nil
}

// VariantsFor returns the indices of the variants that a kind of device can run.
func (k *Kernel) VariantsFor(kind device.Kind) (indices []int) {
	for i := range k.Variants {
		if k.Variants[i].Kind() == kind {
			indices = append(indices, i)
		}
	}
	return indices
}

// Grain returns the multiple on which every cut along an axis must fall.
func (k *Kernel) Grain(axis int) int { return max(k.Align[axis], 1) }

// check also names the variants that have no name.
func (spec *Spec) check() error {
	switch {
	case spec.Name == "":
		return errs.Invalid("it has no name")
	case spec.Rank < 1 || spec.Rank > 3:
		return errs.Invalid("its rank is %d, not 1 to 3", spec.Rank)
	case len(spec.Variants) == 0:
		return errs.Invalid("it has no variant")
	case slices.Min(spec.Align[:]) < 0 || !(spec.Tolerance >= 0):
		return errs.Invalid("Align %v and Tolerance %v must not be negative", spec.Align, spec.Tolerance)
	}
	for _, use := range spec.Arrays {
		if len(use.Axes) < 1 || len(use.Axes) > abi.MaxRank {
			return errs.Invalid("array %q has %d subscripts; give one for each of its 1 to %d axes", use.Name, len(use.Axes), abi.MaxRank)
		}
		for _, s := range use.Axes {
			if s.Loop < 0 || s.Loop >= spec.Rank || s.Lo > s.Hi {
				return errs.Invalid("array %q has a subscript with loop index %d and offsets %d to %d", use.Name, s.Loop, s.Lo, s.Hi)
			}
		}
	}
	for i := range spec.Variants {
		v := &spec.Variants[i]
		if v.Kind() == "" {
			return errs.Invalid("variant %d needs exactly one of Go, CUDA and OpenCL", i+1)
		}
		if v.Name == "" {
			v.Name = string(v.Kind()) + strconv.Itoa(i+1)
		}
		if slices.ContainsFunc(spec.Variants[:i], func(w Variant) bool { return w.Name == v.Name }) {
			return errs.Invalid("two variants are named %q", v.Name)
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

// declare describes a footprint as troikagen would: as an access that may be made, and
// as one, of the offset nearest to 0, that must be in range.
func declare(k *abi.Kernel, use ArrayUse) {
	array := len(k.Arrays)
	may := abi.Access{Array: array, Write: use.Write, Site: array}
	must := abi.Access{Array: array, Site: array, Unchecked: true}
	number := func(n int) *abi.Expr { return &abi.Expr{Op: abi.Const, N: n} }
	for axis, s := range use.Axes {
		at := func(lo, hi int) *abi.Expr {
			return &abi.Expr{
				Op: abi.Add, X: &abi.Expr{Op: abi.Mul, X: &abi.Expr{Op: abi.Index, N: s.Loop}, Y: number(s.Scale)},
				Y: &abi.Expr{Op: abi.Between, X: number(lo), Y: number(hi)},
			}
		}
		reach, nearest := at(s.Lo, s.Hi), min(max(0, s.Lo), s.Hi)
		if s.Scale == 0 {
			last := &abi.Expr{Op: abi.Sub, X: &abi.Expr{Op: abi.Len, N: array, M: axis}, Y: number(1)}
			reach, nearest = &abi.Expr{Op: abi.Between, X: number(0), Y: last}, 0
		}
		may.Index, must.Index = append(may.Index, reach), append(must.Index, at(nearest, nearest))
	}
	k.Arrays = append(k.Arrays, abi.Array{Name: use.Name, Rank: len(use.Axes)})
	k.Accesses = append(k.Accesses, may, must)
	k.Sites = append(k.Sites, abi.Site{Pos: "as declared", What: "index out of range in " + use.Name})
}
