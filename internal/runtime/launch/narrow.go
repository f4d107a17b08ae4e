package launch

import (
	"math"
	"slices"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/runtime/footprint"
)

// fitsNarrow reports whether a job may run its kernel's narrow point function. Its box
// is not empty.
func (j *Job) fitsNarrow() bool {
	for n, a := range j.Kernel.Arrays {
		if !a.Bins && !j.Views[n].fits32(a.Rank) {
			return false
		}
	}
	for _, c := range j.Kernel.Narrow.Conditions {
		value := j.bound(c.Value)
		if !value.fits32() || value.least < c.Least {
			return false
		}
		if c.Below != nil {
			if below := j.bound(c.Below); !below.fits32() || value.most >= below.least {
				return false
			}
		}
	}
	return true
}

// fits32 reports whether an int32 holds each term of an element's number, and their sums.
func (v *View) fits32(rank int) bool {
	reach := math.Abs(float64(v.Offset)) + float64(v.Len[rank-1])
	for axis := range rank - 1 {
		reach += math.Abs(float64(v.Stride[axis])) * float64(v.Len[axis])
	}
	return reach <= math.MaxInt32
}

// fits32 reports whether an int32 holds every thread's indices, even those past the box.
func (g *grid) fits32(j *Job) bool {
	past := 2 * maxThreads * g.items
	for axis := range g.rank {
		if j.Lo[axis] < math.MinInt32+past || max(j.Hi[axis], g.count[axis]) > math.MaxInt32-past {
			return false
		}
	}
	return true
}

// oneItem reports whether a kernel's narrow entry point has no loop over a thread's points.
// Only a light kernel gains from one, or a block that has totals.
func oneItem(k *abi.Kernel) bool {
	bins := slices.ContainsFunc(k.Arrays, func(a abi.Array) bool { return a.Bins })
	return k.Narrow != nil && unroll(k) == 1 && len(k.Results) == 0 && !bins
}

// interval is the closed range of an int.
type interval struct{ least, most int }

var anyInt = interval{math.MinInt, math.MaxInt}

func (v interval) fits32() bool { return v.least >= math.MinInt32 && v.most <= math.MaxInt32 }

// bound returns the values of a condition's expression over the job's box, or anyInt if an
// operand may not fit in an int32 or a divisor may not be positive. Package footprint
// bounds subscripts more closely, but takes several times as long as a launch.
func (j *Job) bound(e *abi.Expr) interval {
	exactly := func(n int) interval { return interval{n, n} }
	switch e.Op {
	case abi.Const:
		return exactly(e.N)
	case abi.Index:
		return interval{j.Lo[e.N], j.Hi[e.N] - 1}
	case abi.Scalar:
		return exactly(footprint.ScalarValue(e, j.Scalars))
	case abi.Len:
		return exactly(j.Views[e.N].Len[e.M])
	}
	x, y := j.bound(e.X), j.bound(e.Y)
	if !x.fits32() || !y.fits32() {
		return anyInt
	}
	hull := func(a, b, c, d int) interval { return interval{min(a, b, c, d), max(a, b, c, d)} }
	switch {
	case e.Op == abi.Add:
		return interval{x.least + y.least, x.most + y.most}
	case e.Op == abi.Sub:
		return interval{x.least - y.most, x.most - y.least}
	case e.Op == abi.Mul:
		return hull(x.least*y.least, x.least*y.most, x.most*y.least, x.most*y.most)
	case e.Op == abi.Least:
		return interval{min(x.least, y.least), min(x.most, y.most)}
	case e.Op == abi.Most:
		return interval{max(x.least, y.least), max(x.most, y.most)}
	case e.Op == abi.Shr && y.least >= 0:
		return hull(x.least>>y.least, x.least>>y.most, x.most>>y.least, x.most>>y.most)
	case e.Op == abi.Div && y.least > 0:
		return hull(x.least/y.least, x.least/y.most, x.most/y.least, x.most/y.most)
	case e.Op == abi.Mod && y.least > 0:
		return interval{max(min(x.least, 0), 1-y.most), min(max(x.most, 0), y.most-1)}
	}
	return anyInt
}
