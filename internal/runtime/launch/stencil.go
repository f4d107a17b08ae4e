package launch

import (
	"cmp"
	"slices"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/runtime/footprint"
)

// Limits on what fuses.
const (
	maxReach  = 8       // cells from a point to what it reads
	maxFusedN = 1 << 29 // size of an index, since fused blocks count in 32 bits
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

func boxOf(j *Job) region {
	r := region{1: {0, 1}}
	for axis := range j.Kernel.Rank {
		r[planar(j.Kernel.Rank, axis)] = span{j.Lo[axis], j.Hi[axis]}
	}
	return r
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

// use is how a job treats one of its arrays.
type use struct {
	// local says that every subscript is its own loop index plus a small
	// offset, which is zero in writes. The fields after write count only then.
	local bool
	write bool

	// reads is the sorted offsets at which the old contents matter. That takes
	// in the point's own element if the job may leave any of it unwritten.
	reads  []offset
	ranged bool   // a subscript's offset is known only as the job runs
	need   region // hull of the elements at those offsets
}

// usesOf returns a use for each array of a job, or nil if the job has no part in fusion.
func usesOf(j *Job) []use {
	k := j.Kernel
	box := boxOf(j)
	far := span{-maxFusedN, maxFusedN}
	if k.Rank < 2 || box.empty() || !(region{far, far, far}).holds(box) ||
		len(j.Views) != len(k.Arrays) || len(j.Scalars) < scalarWords(k) {
		return nil
	}
	uses := make([]use, len(k.Arrays))
	shapes := make([]footprint.Shape, len(k.Arrays))
	for n, a := range k.Arrays {
		shapes[n] = j.Views[n].Len
		uses[n].local = a.Rank == k.Rank && !a.Bins
	}
	accesses := footprint.Evaluate(k, footprint.Box{Rank: k.Rank, Lo: j.Lo, Hi: j.Hi}, shapes, j.Scalars)
	for _, a := range accesses {
		u := &uses[a.Array]
		u.write = u.write || a.Write
		u.local = u.local && u.add(a, shapes[a.Array])
	}
	for n := range uses {
		u := &uses[n]
		if u.write && (j.Checker != 0 || !overwrites(k, n, accesses)) {
			u.reads = append(u.reads, offset{})
			u.need = u.need.hull(box.meet(boundsOf(k.Rank, shapes[n])))
		}
		slices.SortFunc(u.reads, compareOffsets)
		u.reads = slices.Compact(u.reads)
	}
	return uses
}

func compareOffsets(a, b offset) int { return slices.Compare(a[:], b[:]) }

func boundsOf(rank int, shape footprint.Shape) region {
	r := region{1: {0, 1}}
	for axis := range rank {
		r[planar(rank, axis)] = span{0, shape[axis]}
	}
	return r
}

// add notes an access, and reports whether it is local.
func (u *use) add(a footprint.Access, shape footprint.Shape) bool {
	rank := len(a.Subs)
	reach, reached := region{1: {0, 1}}, region{1: {0, 1}}
	for axis, s := range a.Subs {
		var own [3]int
		own[axis] = 1
		if s.Coef != own || s.Div != 1 || s.Wrap != 0 || s.Lo < -maxReach || s.Hi > maxReach || s.Lo > s.Hi ||
			a.Write && (s.Lo != 0 || s.Hi != 0) {
			return false
		}
		reach[planar(rank, axis)] = span{s.Lo, s.Hi + 1}
		reached[planar(rank, axis)] = span{s.Min, s.Max + 1}
		u.ranged = u.ranged || s.Lo < s.Hi || !literal(a.Index[axis])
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

// overwrites reports whether every point writes all of an element of an array.
func overwrites(k *abi.Kernel, array int, accesses []footprint.Access) bool {
	size := k.Arrays[array].ElemSize
	var parts []span
	for _, a := range accesses {
		if a.Array == array && a.Write && a.Unchecked {
			parts = append(parts, span{a.Offset, a.Offset + cmp.Or(a.Size, size)})
		}
	}
	slices.SortFunc(parts, func(a, b span) int { return a.Lo - b.Lo })
	covered := 0
	for _, p := range parts {
		if p.Lo <= covered {
			covered = max(covered, p.Hi)
		}
	}
	return covered >= size
}
