package compiler

import (
	"fmt"
	"go/types"
	"slices"
	"strings"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/compiler/cgen"
	"github.com/troika/troika/internal/compiler/footprint"
	"github.com/troika/troika/internal/compiler/gogen"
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
	form    // the first
	src     *load.Kernel
	reached load.Reached
	where   string

	forms     []form // see abi.Origin for these
	limit     error
	variables []abi.Variable
	point     *ir.Kernel
	places    []string // see abi.Linked
}

// form is a kernel's translation under one way of passing its package variables.
type form struct {
	*lower.Kernel
	passing    lower.Passing
	twin       *ir.Kernel // lowered alike, and not optimised
	footprints string
}

// Explain describes k's footprints, and how its loop runs on vector units.
func (k *Kernel) Explain() string {
	verdict := strings.ReplaceAll(strings.TrimSpace(cgen.Explain(k.Kernel.Kernel)), "\n", "\n  ")
	return fmt.Sprintf("%s: kernel %s(%s)\n%s  %s\n", k.where, k.Desc.Name, strings.Join(k.indexNames(), ", "), k.footprints+explainOrder(k.Kernel.Kernel), verdict)
}

// lower makes k's forms. Only the first must be possible: a later one may meet
// code that is not kernel Go, which a variable's first value turns off.
func (k *Kernel) lower(prog *load.Program, translator *lower.Translator) []error {
	var passings []lower.Passing
	passings, k.variables = translator.Passings(k.src, k.reached.Variables)
	for i, passing := range passings {
		lowered, errs := translator.Kernel(k.src, passing)
		if len(errs) > 0 && i == 0 {
			return errs
		} else if len(errs) > 0 {
			k.limit = errs[0]
			break
		}
		twin, _ := translator.Kernel(k.src, passing)
		k.forms = append(k.forms, form{Kernel: lowered, passing: passing, twin: twin.Kernel})
	}
	k.where = prog.Short(k.src.Func.Pos())
	return nil
}

// finish completes k's forms, and drops those that it can do without.
func (k *Kernel) finish(prog *load.Program) error {
	for i := range k.forms {
		if err := k.forms[i].finish(prog); err != nil && i == 0 {
			return err
		} else if err != nil {
			k.forms, k.limit = k.forms[:i], err
			break
		}
	}
	// A float is as quick in a register as in the code.
	if f := k.forms; len(f) > 1 && f[0].passing.FoldsOnlyFloats(f[1].passing) && f[0].footprints == f[1].footprints {
		k.forms = f[1:]
	}
	k.form, k.point = k.forms[0], k.forms[len(k.forms)-1].twin
	k.places = k.numberPlaces()
	gogen.KeepArithmetic(k.point)
	if err := optimise(prog, k.point); err != nil {
		return err
	}
	k.point.Body = ir.Filter(k.point.Body, func(s ir.Stmt) bool {
		b, ok := s.(*ir.Bounds)
		return !ok || !b.Implied
	})
	opt.Sweep(k.point)
	return nil
}

func optimise(prog *load.Program, k *ir.Kernel) error {
	opt.Run(k)
	if part := opt.PlaceScratch(k, maxLocalBytes); part != nil {
		return prog.Errorf(part.Pos, "the size of this scratch must follow from constants, lengths and parameters that are not pointers, by arithmetic with no loop; "+
			"pass the size in, or make the most that a point needs, as in make([]T, n, most)")
	}
	return nil
}

// finish optimises f and completes its descriptor.
func (f *form) finish(prog *load.Program) error {
	k := f.Kernel.Kernel
	if err := optimise(prog, k); err != nil {
		return err
	}
	bytes := 0
	for _, l := range k.Locals {
		bytes += l.Len * l.T.Size()
	}
	if bytes > maxLocalBytes {
		decl, _ := prog.DeclOf(f.Func)
		return prog.Errorf(decl.Node.Pos(), "the local arrays of %s take %d bytes and the most is %d; make the large ones with make, or hand helpers a pointer and not a copy",
			k.Desc.Name, bytes, maxLocalBytes)
	}
	f.footprints = footprint.Analyse(k, footprint.Names{Indices: f.indexNames(), Scalar: f.scalarName})
	opt.Sweep(k)
	keepUsedSites(k)
	k.Desc.Faultless, k.Desc.Loopless = !has[*ir.Bounds](k) && !has[*ir.Assert](k), !has[*ir.Loop](k)
	if len(k.Scratch()) > 0 {
		k.Desc.Faultless = false
		k.Desc.Sites = append(k.Desc.Sites, abi.Site{Pos: prog.Short(f.Func.Pos()), What: "no memory for its scratch"}) // its NoRoomSite
	}
	k.Desc.Needs, k.Desc.Cost, k.Desc.Elementwise = needs(k), max(1, cost(k.Body)), elementwise(k)
	k.Desc.Work = work(k)
	if k.Desc.InOrder != nil {
		k.Desc.InOrder.Totals = totalsAxis(k)
	}
	return nil
}

func (f *form) indexNames() (names []string) {
	for axis := range f.Desc.Rank {
		names = append(names, f.Func.Signature().Params().At(axis).Name())
	}
	return names
}

// scalarName returns the source's name for the number at an offset of the scalar block.
func (f *form) scalarName(offset int) string {
	name, t, start := f.ScalarAt(offset)
	for offset -= start; ; {
		switch u := t.Underlying().(type) {
		case *types.Struct:
			fields := slices.Collect(u.Fields())
			offsets := load.Sizes.Offsetsof(fields)
			i, _ := slices.BinarySearch(offsets, int64(offset+1))
			name, t, offset = name+"."+fields[i-1].Name(), fields[i-1].Type(), offset-int(offsets[i-1])
		case *types.Array:
			size := int(load.Sizes.Sizeof(u.Elem()))
			name, t, offset = fmt.Sprintf("%s[%d]", name, offset/size), u.Elem(), offset%size
		default:
			return name
		}
	}
}

// has reports whether k has a statement of one type.
func has[S ir.Stmt](k *ir.Kernel) (found bool) {
	ir.Walk(k.Body, func(s ir.Stmt) {
		_, is := s.(S)
		found = found || is
	})
	return found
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
