package abi

// InPlaceForm is the Form of the loops in [InPlace.Scalar].
const InPlaceForm = "inplace"

// InPlace holds loops that accumulate straight in a kernel's Bins arrays, which their Views
// then address. So each thread that runs them needs arrays of its own.
type InPlace struct {
	Go     func(*Frame, *Span)
	Scalar []Loop // the same in C; empty without cgo
}

// ExtremeNaN returns the bits that a float of a BinMin or BinMax gets from a NaN, unless it is one already.
func (f *Field) ExtremeNaN() uint64 {
	_, all := f.masks()
	return f.fromKey(all)
}
