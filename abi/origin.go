package abi

import (
	"cmp"
	"hash/crc32"
	"runtime"
	"strings"
	"sync/atomic"
)

// Origin ties a generated kernel to the Go code that it was translated from.
type Origin struct {
	Packages []Package // those of Uses, the kernel's own first
	Uses     []Decl

	// ScalarBytes is the size of the Go function's own parameters in the scalar
	// block. Package variables follow them, as their arrays follow its slices.
	ScalarBytes int

	Variables []Variable

	// Forms are the kernel's translations, each of which assumes less about the
	// variables than the one before. Unless Limit is set, the last assumes nothing.
	Forms []Form

	Point Point // of the last form

	Linked
	File string // the generated file that called Link, as the compiler saw it

	State atomic.Value // the runtime's own
}

// Package is a Go package.
type Package struct{ Path, Module string }

// Decl is a function, method, type, constant or variable as it was translated.
type Decl struct {
	Package string // import path; "" for the kernel's own
	Name    string // "T.m" for a method
	Digest  string // "" if the kernel relies on there being no such declaration

	Imports []string // those that it uses, as "name path"
	Shared  bool     // it is a slice or a pointer
}

// Linked is what only the kernel's own package can name, and whatever cites a line.
// The generated subpackage is then not compiled again when lines move.
type Linked struct {
	Func      any   // the Go function
	Addresses []any // a pointer to each of Variables
	Constants []Constant

	Places string // the Pos of the sites of every form, with slashes between them
	Limit  string // why there is no further form
}

// Constant is the Go compiler's verdict on a constant that a kernel uses.
type Constant struct {
	Name string
	Same bool // as when the kernel was translated
}

// Link completes the Origin and the Sites of k, and returns k.
func Link(k *Kernel, l Linked) *Kernel {
	k.Origin.Linked = l
	_, k.Origin.File, _, _ = runtime.Caller(1)
	places := strings.Split(l.Places, "/")
	for _, form := range k.Origin.Forms {
		sites := cmp.Or(form.Kernel, k).Sites
		for i := range sites {
			if sites[i].Pos == "" && sites[i].Place < len(places) {
				sites[i].Pos = places[sites[i].Place]
			}
		}
	}
	return k
}

// Variable is a package variable that a kernel reads. Its data is a run of
// elements: those of a slice, the target of a pointer, or the variable itself.
type Variable struct {
	Name string

	// The elements that its initialiser gives it, if some form relies on them.
	Len int
	Sum uint64 // see Checksum

	// Steady is set for a large variable that nothing can change while its declaration stands.
	Steady *Decl
}

// Checksum returns a digest of a variable's data.
func Checksum(data []byte) uint64 {
	return uint64(crc32.ChecksumIEEE(data))<<32 | uint64(crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)))
}

// Form is one translation of a kernel.
type Form struct {
	Kernel *Kernel // nil in the first form, which is the kernel that holds the Origin
	Inputs []Input // in the order of their arrays
}

// Input says how a form gets one variable.
type Input struct {
	Variable int // index into Origin.Variables
	Way      Way

	// Offset is where the data lies in the scalar block or, for an array, its Checksum.
	Offset int

	// ElemSize is the size of the innermost elements, if it is an array of arrays.
	ElemSize int
	Ranges   []Range
}

// Way is a way to get a variable's data to a kernel.
type Way uint8

// The ways, by what they assume.
const (
	Folded    Way = iota // the data is as initialised, and is part of the code
	InScalars            // the length is as initialised
	InArray              // nothing
)

// Range asks for the least and greatest value of an integer in a variable's
// innermost elements. They bound the subscripts that it goes into.
type Range struct {
	Field  int // offset in the element
	Size   int // in bytes, and negative if it is signed
	Offset int // of two ints in the scalar block
}
