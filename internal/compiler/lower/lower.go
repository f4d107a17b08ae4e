// Package lower turns a type-checked kernel into the intermediate form.
//
// Calls are inlined, so every slice and pointer is resolved here and none
// remains. The output is naive: package opt tidies it.
package lower

import (
	_ "embed"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"strings"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/compiler/ir"
	"github.com/troika/troika/internal/compiler/load"
)

// The limits on one kernel.
const (
	maxStatements  = 100_000  // once helpers are inlined
	maxDepth       = 60       // of nested branches and loops, which C compilers limit
	maxCalls       = 200      // nested
	maxValueBytes  = 1 << 20  // one variable, table or element
	maxScalarBytes = 64 << 10 // all parameters that are not slices

	// The time that go/types takes to lay out a struct doubles with each level.
	maxStructDepth = 12
	maxFields      = 4096 // of one type, with those of the structs in it
)

// ReachedFrom starts the note that ends an error outside the kernel's own function.
const ReachedFrom = " (reached from kernel "

var (
	//go:embed support/math.go
	supportMath []byte
	//go:embed support/complex.go
	supportComplex []byte
	//go:embed support/bits.go
	supportBits []byte
	//go:embed support/slices.go
	supportSlices []byte
)

// Support returns the source that load.Load needs.
func Support() map[string][]byte {
	return map[string][]byte{"math.go": supportMath, "bits.go": supportBits, "complex.go": supportComplex, "slices.go": supportSlices}
}

// Translator lowers the kernels of one program.
type Translator struct {
	prog    *load.Program
	info    *types.Info
	initial map[*types.Var]*initial
	changes map[ast.Node]map[types.Object]change
}

// New returns a Translator for prog.
func New(prog *load.Program) *Translator {
	return &Translator{prog, prog.Info, map[*types.Var]*initial{}, map[ast.Node]map[types.Object]change{}}
}

// lowerer holds the state for one kernel, or for one table's initialiser.
type lowerer struct {
	*Translator
	src     *load.Kernel
	k       *ir.Kernel
	form    *Kernel // holds k
	globals map[*types.Var]value
	out     []ir.Stmt // the list being written
	fn      *frame
	pos     token.Pos // of what is being lowered
	size    int       // statements emitted so far
	calls   int       // inlined so far
	depth   int
	loops   int     // round what is being lowered
	scratch []place // an array for each type of element
	labels  int
	sites   map[abi.Site]int
	columns map[column]*ir.Table
	errs    *[]error
	table   *types.Var // whose initialiser this is; it runs here and not on a device

	binFields map[*ir.Array]map[int]abi.Field // each number that accumulates, by its offset
}

// frame is one inlined call.
type frame struct {
	parent  *frame
	outer   *frame // of a function literal: the call whose variables it sees
	decl    load.Decl
	call    token.Pos
	sig     *types.Signature
	vars    map[types.Object]value
	targs   map[*types.TypeParam]types.Type
	results []value
	exit    *ir.Label // nil if the only return comes last
	targets []target
	hoisted map[ast.Expr]*hoisted
}

// lookUp returns the value of a local variable, or nil.
func (f *frame) lookUp(obj types.Object) value {
	for ; f != nil; f = f.outer {
		if v := f.vars[obj]; v != nil {
			return v
		}
	}
	return nil
}

// Panics that abandon a statement, and the whole kernel.
type (
	abandon struct{}
	giveUp  struct{}
)

func (l *lowerer) report(pos token.Pos, format string, args ...any) {
	msg := fmt.Sprintf(format, args...)
	if body := l.src.Func; pos < body.Pos() || pos >= body.End() {
		msg += ReachedFrom + l.src.Name + ")"
	}
	*l.errs = append(*l.errs, l.prog.Errorf(pos, "%s", msg))
}

// fail reports an error and abandons the current statement.
func (l *lowerer) fail(pos token.Pos, format string, args ...any) {
	l.report(pos, format, args...)
	panic(abandon{})
}

// try runs f and carries on after any error in it, so that all are reported.
func (l *lowerer) try(f func()) {
	out, fn, depth, loops := l.out, l.fn, l.depth, l.loops
	defer func() {
		switch r := recover(); r {
		case nil:
		case abandon{}:
			l.out, l.fn, l.depth, l.loops = out, fn, depth, loops
		case giveUp{}:
			panic(r)
		default: // a position serves the user better than a stack trace
			l.report(l.pos, "troikagen cannot translate this (%v); write it another way, and please report it", r)
			panic(giveUp{})
		}
	}()
	f()
}

func (l *lowerer) emit(s ir.Stmt) {
	l.size++
	l.checkSize()
	l.out = append(l.out, s)
}

func (l *lowerer) checkSize() {
	pos, name, work := l.src.Func.Pos(), l.src.Name, l.calls+l.size
	if l.table != nil { // a literal takes a few statements for each of its bytes
		pos, name, work = l.table.Pos(), "the initialiser of "+l.table.Name(), max(l.calls, l.size/(4*maxValueBytes/maxStatements))
	}
	if work > maxStatements {
		l.report(pos, "%s has over %d statements once its helpers are inlined; turn repeated calls into loops, or split it", name, maxStatements)
		panic(giveUp{})
	}
}

// nested returns the statements that f emits for a branch or a loop.
func (l *lowerer) nested(f func()) (list []ir.Stmt) {
	l.deeper(func() { list = l.collect(f) })
	return list
}

// loop emits a Loop of what f emits.
func (l *lowerer) loop(label *ir.Label, f func()) {
	l.loops++
	l.emit(&ir.Loop{Label: label, Body: l.nested(f)})
	l.loops--
}

func (l *lowerer) deeper(f func()) {
	if l.depth++; l.depth > maxDepth {
		l.report(l.pos, "branches, loops and helpers that return early are nested over %d deep; flatten them with switch or early returns", maxDepth)
		panic(giveUp{})
	}
	f()
	l.depth--
}

// collect returns the statements that f emits.
func (l *lowerer) collect(f func()) []ir.Stmt {
	outer := l.out
	l.out = nil
	f()
	inner := l.out
	l.out = outer
	return inner
}

func (l *lowerer) label() *ir.Label {
	l.labels++
	return &ir.Label{ID: l.labels}
}

// block emits what f emits, in a Block if anything breaks to label.
func (l *lowerer) block(label *ir.Label, f func()) {
	if body := l.collect(f); ir.Breaks(body, label) {
		l.emit(&ir.Block{Label: label, Body: body})
	} else {
		l.out = append(l.out, body...)
	}
}

// define emits a new variable that starts as e.
func (l *lowerer) define(name string, e ir.Expr) *ir.Var {
	name = strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
			return r
		}
		return -1
	}, name)
	v := &ir.Var{Name: name, T: e.Type()}
	l.emit(&ir.Assign{Var: v, Value: e, Define: true})
	return v
}

// hold returns e's present value in a form that later statements cannot change.
func (l *lowerer) hold(e ir.Expr) ir.Expr {
	switch e.(type) {
	case *ir.Const, *ir.Len, *ir.Param:
		return e
	}
	return l.define("", e)
}

// site returns the index of a place that can fault. In the support package that
// is the user's call.
func (l *lowerer) site(pos token.Pos, what string) int {
	fn := l.fn
	for ; fn.decl.Pkg == l.prog.Support; fn = fn.parent {
		pos = fn.call
	}
	s := abi.Site{Pos: l.prog.Short(pos), What: what}
	if fn.decl.Pkg != l.src.Pkg {
		s.Pos = fn.decl.Pkg.Name + "/" + s.Pos
	}
	i, ok := l.sites[s]
	if !ok {
		i = len(l.k.Desc.Sites)
		l.sites[s] = i
		l.k.Desc.Sites = append(l.k.Desc.Sites, s)
	}
	return i
}

func (l *lowerer) assert(cond ir.Expr, pos token.Pos, what string) {
	if c, ok := cond.(*ir.Const); !ok || c.Bits == 0 {
		l.emit(&ir.Assert{Cond: cond, Site: l.site(pos, what)})
	}
}

// text returns e as it might be written, cut short if it is long.
func text(e ast.Expr) string {
	s := strings.NewReplacer(" + ", "+", " - ", "-", " * ", "*", " / ", "/", " % ", "%").Replace(types.ExprString(e))
	if r := []rune(s); len(r) > 80 {
		return string(r[:77]) + "..."
	}
	return s
}

func integer(v int) *ir.Const { return ir.Int(ir.I64, int64(v)) }

func not(e ir.Expr) ir.Expr { return ir.Apply(ir.Not, ir.Bool, e) }

// binary applies an operator whose type follows from its first argument.
func binary(op ir.Op, x, y ir.Expr) ir.Expr {
	if op.IsComparison() {
		return ir.Apply(op, ir.Bool, x, y)
	}
	return ir.Apply(op, x.Type(), x, y)
}
