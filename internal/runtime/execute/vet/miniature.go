package vet

import (
	"slices"

	"github.com/troika/troika/internal/runtime/execute/work"
	"github.com/troika/troika/internal/runtime/footprint"
)

// miniatureExtents has, by rank, about the longest that an axis of a miniature is: more than
// a fused block's tile.
var miniatureExtents = [...]int{2: 300, 3: 70, 4: 24}

// nearEnd is how far from an axis's length a number may be, and be taken to mean its far end.
const nearEnd = 20

// scale takes the same even number of cells out of each long axis of a grid.
type scale []struct{ extent, less int }

func newScale(box *footprint.Box) (s scale) {
	extents := slices.Sorted(slices.Values(box.Hi[:box.Rank]))
	for i, extent := range extents {
		less := max(extent-miniatureExtents[box.Rank], 0) &^ 1
		if i > 0 && extent-extents[i-1] <= 2*nearEnd { // their numbers cannot be told apart
			less = s[i-1].less
		}
		s = append(s, struct{ extent, less int }{extent, less})
	}
	return s
}

// of returns what a length, index or offset becomes.
func (s scale) of(n int) int {
	for _, axis := range s {
		switch {
		case n >= axis.extent-nearEnd && n <= axis.extent+nearEnd:
			return n - axis.less
		case n >= -axis.extent-nearEnd && n <= -axis.extent+nearEnd:
			return n + axis.less
		}
	}
	return n
}

func (s scale) all(numbers []int) {
	for i, n := range numbers {
		numbers[i] = s.of(n)
	}
}

// compareMiniature compares a fused program on a smaller grid. One that has boundary calls or
// wraps round needs both ends of an axis, and no few rows of the real grid have those.
//
// Whatever looks like the far end of an axis moves with it: in boxes, in the arrays' lengths
// and in the scalars that subscripts use. A wrong guess leaves an array or changes the program.
func (c *check) compareMiniature(main work.Piece) error {
	small, w := *c, *c.Work
	small.Work, small.scale, w.Pieces, w.Jobs = &w, newScale(&main.Part), nil, nil
	for i, p := range c.Pieces[:min(c.program.Jobs+maxTail, len(c.Pieces))] {
		j, shapes := c.Jobs[i], make([]footprint.Shape, len(p.IDs))
		j.Views, j.Scalars = slices.Clone(j.Views), slices.Clone(j.Scalars)
		small.scale.all(p.Part.Lo[:p.Part.Rank])
		small.scale.all(p.Part.Hi[:p.Part.Rank])
		for arg, a := range p.Arrays {
			shapes[arg] = a.Shape
			small.scale.all(shapes[arg][:a.Rank])
			j.Views[arg].Len = shapes[arg]
		}
		for word, mask := range p.Facts.Mask {
			if mask == ^uint64(0) {
				j.Scalars[word] = uint64(small.scale.of(int(j.Scalars[word])))
			}
		}
		if p.Part.Points() == 0 || footprint.Prove(p.Kernel, footprint.Evaluate(p.Kernel, p.Part, shapes, j.Scalars), shapes) != nil {
			break
		}
		w.Pieces, w.Jobs = append(w.Pieces, p), append(w.Jobs, j)
	}
	pieces := small.cut(&main, 0, 0)
	if pieces == nil {
		return errOtherProgram
	}
	err := small.compare(pieces)
	if c.telling = small.telling; err == nil && !c.telling { // as when a wrong guess makes the kernel fault
		return errOtherProgram
	}
	return err
}
