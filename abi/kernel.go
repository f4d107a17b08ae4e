package abi

import (
	"reflect"
	"unsafe"
)

// Kernel is all that the runtime knows about one kernel. It is never changed
// once its package is initialised.
type Kernel struct {
	Name string // the Go function's name
	Hash string // digest of the translated code, helpers included
	Rank int    // number of loop indices, 1 to MaxAxes

	Arrays      []Array   // slice parameters, in order
	ScalarBytes int       // size of the block that holds every other parameter
	Pointers    []Pointer // *T parameters, in order
	Results     []Result
	NumberingAt int // offset of a Numbering in the block, if some result is a Position

	// Copies lists the pairs of arrays between which the kernel calls copy. It allows for their being
	// one array, but not for any other overlap.
	Copies [][2]int

	Scratch *Scratch // nil unless the length of some scratch follows from a call's arguments

	Accesses []Access // every element access, helpers included
	Sites    []Site   // places that can fault

	// Elementwise says that the last two loop indices serve only in affine subscripts
	// that are not checked. A row may then run on into the next, if it does so in every array.
	Elementwise bool

	Faultless bool // a point checks nothing as it runs, so it never faults
	Loopless  bool // a point has no loop

	Needs Needs
	Cost  int // rough count of operations for one point
	Work  Work

	// For reports.
	Flops         []Flops
	NotVectorised string // why all or part of the kernel takes one point at a time, if it does

	Go     func(*Frame, *Span) // portable loops
	Vector []Loop              // C loops that this CPU can run, best guess first; empty without cgo
	Source string              // the point function in C, for CUDA and OpenCL; see source.go
	Narrow *Narrow             // nil unless it would save a point some work

	InPlace *InPlace // nil unless the kernel accumulates, and in no float sum

	// InOrder is nil unless the kernel is marked ordered. The loops above then serve only
	// for spans whose points are independent.
	InOrder *InOrder

	// Reads lists the elements that the points read. Only a kernel that stores at a subscript
	// which follows a *T may have it, such as one that records a trace.
	Reads *Inspector

	Origin *Origin // nil unless a generated constructor names this kernel
}

// Array describes a slice parameter.
type Array struct {
	Name     string
	Rank     int
	ElemSize int
	Elem     reflect.Kind // a number, complex or not, Bool, Array or Struct

	// Bins marks an array named by accumulate=. Its View addresses the
	// runtime's accumulators instead of the array (see ThreadBins), and its accesses
	// are writes that may collide.
	Bins   bool
	Fields []Field // of a Bins array, by offset
}

// Pointer is a *T parameter. The runtime copies Size bytes from it to Offset
// in the scalar block each time the call starts.
type Pointer struct {
	Name         string
	Offset, Size int
}

// IsLoaded reports whether a byte of the scalar block comes from a *T parameter.
func (k *Kernel) IsLoaded(offset int) bool {
	for _, p := range k.Pointers {
		if p.Offset <= offset && offset < p.Offset+p.Size {
			return true
		}
	}
	return false
}

// Reduction says how the values that the points return are combined.
type Reduction uint8

// The reductions. Min and Max are Go's built-in functions.
const (
	Sum Reduction = iota
	Min
	Max

	// Position is an Int64 that goes with the Min or Max before it. Each point gives its own
	// position, by the kernel's Numbering. The least of those whose value has the bits of the
	// total is kept, and all NaNs count as equal.
	Position
)

// Result is one number that a kernel reduces. An array or struct that the Go function returns
// makes a Result of each number in it.
type Result struct {
	Op   Reduction
	Kind reflect.Kind // an integer or float

	// Offset is where it goes in the caller's variable. A Position goes there as a [4]int of indices.
	Offset int
	// Continues says that the variable is that of the Result before.
	Continues bool
}

// SumsFloats reports whether the kernel has a float sum, the one reduction whose
// bits depend on the order of its terms.
func (k *Kernel) SumsFloats() bool {
	for _, r := range k.Results {
		if r.Op == Sum && (r.Kind == reflect.Float32 || r.Kind == reflect.Float64) {
			return true
		}
	}
	return false
}

// Needs lists what a device must do exactly to give a kernel's bits.
type Needs uint8

// What a kernel may need.
const (
	NeedFloat64   Needs = 1 << iota // IEEE doubles
	NeedFloat32                     // floats with subnormals
	NeedDivSqrt32                   // correctly rounded float32 divide and square root
	NeedAtomics64                   // 64-bit atomic add
)

// Site is a place in the source where a kernel can fault.
type Site struct {
	Pos  string // "file.go:line"
	What string // such as "index out of range in u[y][x+1]" or "division by zero"

	Place int // index into Linked.Places, from which Link sets Pos
}

// BadIndex starts the What of a site that tests an index.
const BadIndex = "index out of range in "

// The forms of a Loop that the runtime treats apart.
const (
	ScalarForm = "scalar" // takes one point at a time
	ShortForm  = "short"  // likewise, but only for rows that would leave most lanes empty
	JoinedForm = "joined" // only for short rows, which it runs as one where it can
)

// Loop is one compiled form of a kernel's loops.
type Loop struct {
	ISA  string         // "avx512", "avx2", "sse2" or "neon"
	Form string         // "" for the plain loop, else what sets it apart, such as "rows2"
	Func unsafe.Pointer // void (*)(const tk_frame *, tk_span *)
}
