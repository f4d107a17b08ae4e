package ir

import "github.com/troika/troika/abi"

// Stmt is a statement: *Assign, *Store, *Accumulate, *Bounds, *Assert, *If,
// *Loop, *Block or *Break.
type Stmt interface{ stmt() }

// Assign sets a variable.
type Assign struct {
	Var    *Var
	Value  Expr
	Define bool // declares Var; see [Var] for its scope
}

// Store writes to memory.
type Store struct {
	To    Expr // *Elem or *LocalElem
	Value Expr
}

// Accumulate has a number in a Bins array take in Value. A sum is exact, and
// subtraction arrives as the addition of a negated value.
type Accumulate struct {
	To    *Elem
	Op    abi.BinOp
	Value Expr // of To's type
}

// Bounds faults unless 0 <= Index < Len. A fault records Site, an index into
// Desc.Sites, and ends the point; its results then do not matter.
type Bounds struct {
	Index, Len Expr // I64; Len is a *Len or a *Const, and never negative
	Site       int

	// Implied marks a test that follows from earlier ones. It is there only to show
	// that code with a constant index out of range is dead, and no emitter sees it.
	Implied bool
}

// Assert faults, as Bounds does, unless Cond holds.
type Assert struct {
	Cond Expr
	Site int
}

// If runs Then or Else. Either may be empty.
type If struct {
	Cond       Expr
	Then, Else []Stmt
}

// Label names a Loop or Block. Its ID is unique in the kernel.
type Label struct{ ID int }

// Loop repeats Body until a Break leaves it. Go's "for i := a; i < b; i++ { … }" is
//
//	i := a
//	Loop L { If !(i < b) { Break L }; Block C { … }; i = i + 1 }
//
// where the Block is left out if nothing continues.
type Loop struct {
	Label *Label
	Body  []Stmt
}

// Block runs Body once. Some Break in it names Label.
type Block struct {
	Label *Label
	Body  []Stmt
}

// Break goes to the end of the enclosing Loop or Block with that label, which
// need not be the innermost. It is the last statement of its list.
type Break struct{ Label *Label }

func (*Assign) stmt()     {}
func (*Store) stmt()      {}
func (*Accumulate) stmt() {}
func (*Bounds) stmt()     {}
func (*Assert) stmt()     {}
func (*If) stmt()         {}
func (*Loop) stmt()       {}
func (*Block) stmt()      {}
func (*Break) stmt()      {}
