package work

import (
	"slices"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/runtime/footprint"
	"github.com/troika/troika/internal/runtime/memory"
)

// minInsidePoints is the least size of call that repays finding out whether it is padded inside.
const minInsidePoints = 4096

// FindPadding sets the stage's Padding from its stores. The runtime's own memory has padding.
// A user's slice has none, but a row that has others before and after it is as good.
func (s *Stage) FindPadding() {
	if s.Box.Rank == 1 {
		return // no loop of one axis reads too far
	}
	var padding abi.Padding
	if !slices.ContainsFunc(s.Stores, (*memory.Store).Wrapped) {
		padding = abi.Padded
	} else if s.Points >= minInsidePoints && s.rowsAdvance() {
		padding = abi.PaddedInside
	}
	Update(&s.Padding, padding)
}

// rowsAdvance reports whether each step along the first axis moves every access to a user's slice
// by at least the padding.
func (s *Stage) rowsAdvance() bool {
	step := footprint.Step{Views: s.Views, Scalars: s.Loaded}
	step.Indices[0] = 1
	for i := range s.Kernel.Accesses {
		a := &s.Kernel.Accesses[i]
		if store := s.Stores[a.Array]; store.Wrapped() {
			if elements, known := step.Moves(a); !known || !a.Unchecked || elements*store.ElemSize < abi.PaddingBytes {
				return false
			}
		}
	}
	return true
}

// PaddingOf returns what holds for a part of the call's box.
func (s *Stage) PaddingOf(part *footprint.Box) abi.Padding {
	if s.Padding == abi.PaddedInside && part.Lo[0] > s.Box.Lo[0] && part.Hi[0] < s.Box.Hi[0] {
		return abi.Padded
	}
	return s.Padding
}
