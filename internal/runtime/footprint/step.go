package footprint

import "github.com/troika/troika/abi"

// Step is a change in the loop indices of a call. It serves a kernel whose subscripts
// are affine in the indices that change.
type Step struct {
	Indices PerAxis
	Views   []abi.View
	Scalars []uint64
}

// Stays reports whether an access is sure to reach the same address after the step.
func (s *Step) Stays(a *abi.Access) bool {
	elements, known := s.Moves(a)
	return known && elements == 0
}

// Moves returns by how many elements the step moves an access, if that is the same at every point.
func (s *Step) Moves(a *abi.Access) (elements int, known bool) {
	for axis, x := range a.Index {
		change, known := s.change(x)
		if !known {
			return 0, false
		}
		elements += change * s.Views[a.Array].Stride[axis]
	}
	return elements, true
}

// change returns what the step adds to x.
func (s *Step) change(x *abi.Expr) (change int, known bool) {
	if x.Op == abi.Index {
		return s.Indices[x.N], true
	}
	if x.X == nil {
		return 0, true
	}
	left, leftKnown := s.change(x.X)
	right, rightKnown := s.change(x.Y)
	switch {
	case !leftKnown || !rightKnown:
		return 0, false
	case x.Op == abi.Add, left == 0 && right == 0:
		return left + right, true
	case x.Op == abi.Mul && right == 0:
		factor, known := s.value(x.Y)
		return left * factor, known
	case x.Op == abi.Mul:
		factor, known := s.value(x.X)
		return factor * right, known
	}
	return 0, false
}

// value returns x, if it is made of sums and products that are the same at every point.
func (s *Step) value(x *abi.Expr) (value int, known bool) {
	switch x.Op {
	case abi.Const:
		return x.N, true
	case abi.Scalar:
		return ScalarValue(x, s.Scalars), true
	case abi.Len:
		return s.Views[x.N].Len[x.M], true
	case abi.Add, abi.Mul:
		left, leftKnown := s.value(x.X)
		right, rightKnown := s.value(x.Y)
		if x.Op == abi.Add {
			return left + right, leftKnown && rightKnown
		}
		return left * right, leftKnown && rightKnown
	}
	return 0, false
}
