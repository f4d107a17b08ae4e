package launch

import (
	"slices"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/runtime/footprint"
)

// Limits on what fuses.
const (
	maxReach      = 8       // cells from a point to what it reads
	maxFusedIndex = 1 << 29 // size of an index, since fused blocks count in 32 bits
)

// offset is a displacement from a point. A rank-2 kernel's is {row, 0, column},
// so that all fused code thinks in planes.
type offset [3]int

// region is a box, with axes as in an offset.
type region [3]span

// planar returns where an axis of a kernel goes in an offset or a region.
func planar(rank, axis int) int {
	if rank == 2 {
		return 2 * axis
	}
	return axis
}

// regionOf returns the region from lo to hi, which have the axes of a kernel.
func regionOf(rank int, lo, hi []int) region {
	r := region{{0, 1}, {0, 1}, {0, 1}}
	for axis := range rank {
		r[planar(rank, axis)] = span{lo[axis], hi[axis]}
	}
	return r
}

func boxOf(j *Job) region { return regionOf(j.Kernel.Rank, j.Lo[:], j.Hi[:]) }

func boundsOf(rank int, shape footprint.Shape) region {
	return regionOf(rank, make([]int, 3), shape[:])
}

func (r region) empty() bool { return r[0].Len() <= 0 || r[1].Len() <= 0 || r[2].Len() <= 0 }

func (r region) meet(s region) region {
	for a := range r {
		r[a] = span{max(r[a].Lo, s[a].Lo), min(r[a].Hi, s[a].Hi)}
	}
	return r
}

func (r region) hull(s region) region {
	if r.empty() {
		return s
	}
	if s.empty() {
		return r
	}
	for a := range r {
		r[a] = span{min(r[a].Lo, s[a].Lo), max(r[a].Hi, s[a].Hi)}
	}
	return r
}

func (r region) holds(s region) bool { return s.empty() || r.meet(s) == s }

// samePlanes reports whether r and s differ only along the first axis.
func (r region) samePlanes(s region) bool { return r[1] == s[1] && r[2] == s[2] }

// use is how a job treats one of its arrays.
type use struct {
	// stencil says that every subscript is its own loop index plus a small
	// offset, which is zero in writes. The fields after write count only then.
	stencil bool
	write   bool

	// reads is the sorted offsets at which the old contents matter. That takes
	// in the point's own element if the job may leave any of it unwritten.
	reads   []offset
	dynamic bool   // a subscript's offset is known only as the job runs
	need    region // hull of the elements at those offsets
}

// overwrites reports whether the old contents of the job's box do not matter.
func (u *use) overwrites() bool { return u.stencil && u.write && len(u.reads) == 0 }

// usesOf returns a use for each array of a job, or nil if the job has no part in fusion.
func usesOf(j *Job) []use {
	k := j.Kernel
	box := boxOf(j)
	far := span{-maxFusedIndex, maxFusedIndex}
	if k.Rank < 2 || box.empty() || !(region{far, far, far}).holds(box) || !j.complete() {
		return nil
	}
	uses := make([]use, len(k.Arrays))
	shapes := make([]footprint.Shape, len(k.Arrays))
	for n, a := range k.Arrays {
		shapes[n] = j.Views[n].Len
		uses[n].stencil = a.Rank == k.Rank && !a.Bins
	}
	points := footprint.Box{Rank: k.Rank, Lo: j.Lo, Hi: j.Hi, Checker: j.Checker}
	accesses := footprint.Evaluate(k, points, shapes, j.Scalars)
	for _, a := range accesses {
		u := &uses[a.Array]
		u.write = u.write || a.Write
		u.stencil = u.stencil && u.add(a, &points, shapes[a.Array])
	}
	for n := range uses {
		u := &uses[n]
		if u.write && !footprint.Overwrites(&points, accesses, n, k.Arrays[n].ElemSize) {
			u.reads = append(u.reads, offset{})
			u.need = u.need.hull(box.meet(boundsOf(k.Rank, shapes[n])))
		}
		slices.SortFunc(u.reads, compareOffsets)
		u.reads = slices.Compact(u.reads)
	}
	return uses
}

func compareOffsets(a, b offset) int { return slices.Compare(a[:], b[:]) }

// add notes an access, and reports whether it is that of a stencil.
func (u *use) add(a footprint.Access, points *footprint.Box, shape footprint.Shape) bool {
	rank, radius := len(a.Subs), maxReach
	if a.Write {
		radius = 0
	}
	reach, reached := region{1: {0, 1}}, region{1: {0, 1}}
	for axis, s := range a.Subs {
		d, uniform := s.Reach(points, footprint.Unscaled, axis, footprint.Unscaled, 0)
		if !uniform || d.Lo > d.Hi || !d.Within(radius) {
			return false
		}
		reach[planar(rank, axis)] = span{d.Lo, d.Hi + 1}
		reached[planar(rank, axis)] = span{s.Min, s.Max + 1}
		u.dynamic = u.dynamic || d.Lo < d.Hi || !literal(a.Index[axis])
	}
	if a.Write {
		return true
	}
	u.need = u.need.hull(reached.meet(boundsOf(rank, shape)))
	for z := reach[0].Lo; z < reach[0].Hi; z++ {
		for y := reach[1].Lo; y < reach[1].Hi; y++ {
			for x := reach[2].Lo; x < reach[2].Hi; x++ {
				u.reads = append(u.reads, offset{z, y, x})
			}
		}
	}
	return true
}

// literal reports whether a subscript is made of loop indices and constants alone.
func literal(x *abi.Expr) bool {
	switch x.Op {
	case abi.Const, abi.Index:
		return true
	case abi.Add, abi.Sub:
		return literal(x.X) && literal(x.Y)
	}
	return false
}
