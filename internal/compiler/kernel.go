package compiler

import (
	"fmt"
	"go/types"
	"slices"
	"strings"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/compiler/cgen"
	"github.com/troika/troika/internal/compiler/footprint"
	"github.com/troika/troika/internal/compiler/ir"
	"github.com/troika/troika/internal/compiler/load"
	"github.com/troika/troika/internal/compiler/lower"
	"github.com/troika/troika/internal/compiler/opt"
)

// maxLocalBytes limits the arrays that a point keeps in memory. Every vector
// lane and GPU thread has its own copy.
const maxLocalBytes = 32 << 10

// Kernel is one translated kernel.
type Kernel struct {
	*lower.Kernel
	src        *load.Kernel
	reached    []load.Decl
	where      string
	footprints string
}

// Explain describes k's footprints, and how its loop runs on vector units.
func (k *Kernel) Explain() string {
	verdict := strings.ReplaceAll(strings.TrimSpace(cgen.Explain(k.Kernel.Kernel)), "\n", "\n  ")
	return fmt.Sprintf("%s: kernel %s(%s)\n%s  %s\n", k.where, k.Desc.Name, strings.Join(k.indexNames(), ", "), k.footprints, verdict)
}

// finish optimises k and completes its descriptor.
func (k *Kernel) finish(prog *load.Program) error {
	form := k.Kernel.Kernel
	opt.Run(form)
	bytes := 0
	for _, l := range form.Locals {
		bytes += l.Len * l.T.Size()
	}
	if bytes > maxLocalBytes {
		return prog.Errorf(k.src.Func.Pos(), "the local arrays of %s take %d bytes and the most is %d; pass scratch space as a slice, or hand helpers a pointer and not a copy",
			k.Desc.Name, bytes, maxLocalBytes)
	}
	k.where = prog.Short(k.src.Func.Pos())
	k.footprints = footprint.Analyse(form, footprint.Names{Indices: k.indexNames(), Scalar: k.scalarName})
	opt.Sweep(form)
	keepUsedSites(form)
	k.Desc.Needs, k.Desc.Cost, k.Desc.Elementwise = needs(form), max(1, cost(form.Body)), elementwise(form)
	return nil
}

func (k *Kernel) indexNames() (names []string) {
	for axis := range k.Desc.Rank {
		names = append(names, k.Func.Signature().Params().At(axis).Name())
	}
	return names
}

// scalarName returns the source's name for the number at an offset of the scalar block.
func (k *Kernel) scalarName(offset int) string {
	var name strings.Builder
	for t := types.Type(k.Scalars); ; {
		switch u := t.Underlying().(type) {
		case *types.Struct:
			fields := slices.Collect(u.Fields())
			offsets := load.Sizes.Offsetsof(fields)
			i, _ := slices.BinarySearch(offsets, int64(offset+1))
			t, offset = fields[i-1].Type(), offset-int(offsets[i-1])
			if u == k.Scalars {
				name.WriteString(k.ScalarParams()[i-1].Name)
			} else {
				name.WriteString("." + fields[i-1].Name())
			}
		case *types.Array:
			size := int(load.Sizes.Sizeof(u.Elem()))
			fmt.Fprintf(&name, "[%d]", offset/size)
			t, offset = u.Elem(), offset%size
		default:
			return name.String()
		}
	}
}

// elementwise computes abi.Kernel.Elementwise. An access that is checked as it
// runs counts against it, since the check is a further use of an index.
func elementwise(k *ir.Kernel) bool {
	row, ok, uses := k.Desc.Rank-2, true, 0
	isIndex := func(e ir.Expr, axis int) bool {
		i, _ := e.(*ir.Index)
		return i != nil && i.Axis == axis
	}
	ir.InspectAll(k.Body, func(e ir.Expr) {
		if elem, _ := e.(*ir.Elem); elem != nil {
			n := len(elem.Index)
			ok, uses = ok && n >= 2 && isIndex(elem.Index[n-2], row) && isIndex(elem.Index[n-1], row+1), uses-2
		} else if isIndex(e, row) || isIndex(e, row+1) {
			uses++
		}
	})
	return row >= 0 && ok && uses == 0
}

// keepUsedSites drops the sites that nothing refers to any more.
func keepUsedSites(k *ir.Kernel) {
	var sites []abi.Site
	renumbered, done := map[int]int{}, map[*int]bool{}
	keep := func(site *int) {
		if done[site] { // expressions may be shared
			return
		}
		if _, ok := renumbered[*site]; !ok {
			renumbered[*site], sites = len(sites), append(sites, k.Desc.Sites[*site])
		}
		*site, done[site] = renumbered[*site], true
	}
	ir.Walk(k.Body, func(s ir.Stmt) {
		switch s := s.(type) {
		case *ir.Bounds:
			keep(&s.Site)
		case *ir.Assert:
			keep(&s.Site)
		}
	})
	ir.InspectAll(k.Body, func(e ir.Expr) {
		if e, ok := e.(*ir.Elem); ok {
			keep(&e.Site)
		}
	})
	for i := range k.Desc.Accesses {
		keep(&k.Desc.Accesses[i].Site)
	}
	k.Desc.Sites = sites
}

func needs(k *ir.Kernel) (n abi.Needs) {
	of := map[ir.Type]abi.Needs{ir.F32: abi.NeedFloat32, ir.F64: abi.NeedFloat64}
	ir.InspectAll(k.Body, func(e ir.Expr) {
		n |= of[e.Type()]
		if c, ok := e.(*ir.Call); ok && c.T == ir.F32 && (c.Op == ir.Div || c.Op == ir.Sqrt) {
			n |= abi.NeedDivSqrt32
		}
	})
	for _, a := range k.Arrays {
		if n |= of[a.Type]; a.Bins {
			n |= abi.NeedAtomics64
		}
	}
	return n
}

// Guesses for cost.
const (
	unknownTrips = 64
	slowOpCost   = 8
	maxCost      = 1 << 20
)

// cost counts the operations that list takes, roughly.
func cost(list []ir.Stmt) (n int) {
	for _, s := range list {
		for _, e := range ir.Exprs(s) {
			ir.Inspect(e, func(e ir.Expr) {
				if c, ok := e.(*ir.Call); ok && (c.Op == ir.Div || c.Op == ir.Rem || c.Op == ir.Sqrt) {
					n += slowOpCost
				} else if ok && c.T != ir.I64 || ir.Guarded(e) { // arithmetic on int is mostly addressing
					n++
				}
			})
		}
		switch s := s.(type) {
		case *ir.Accumulate:
			n += slowOpCost
		case *ir.If:
			n += max(cost(s.Then), cost(s.Else))
		case *ir.Block:
			n += cost(s.Body)
		case *ir.Loop:
			trips := unknownTrips
			if c, ok := s.Counter(); ok {
				if bound, ok := c.Bound.(*ir.Const); ok && c.Step == 1 {
					trips = int(min(max(bound.Int(), 1), maxCost))
				}
			}
			n += trips * cost(s.Body)
		}
	}
	return min(n, maxCost)
}
