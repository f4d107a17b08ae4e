package optimize

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"sort"
)

var (
	// ErrInvalid is wrapped by errors about a malformed space or option.
	ErrInvalid = errors.New("invalid search")
	// ErrNoLegalPoint is wrapped when no point is found that meets the constraints.
	ErrNoLegalPoint = errors.New("no configuration meets the constraints")
	// ErrAllFailed is wrapped when no evaluated point gave a cost.
	ErrAllFailed = errors.New("every configuration tried has failed")
)

// A Point holds one level for each dimension of a space.
type Point []int

// A Dim is one dimension, with levels 0 to Len-1.
type Dim struct {
	Len int
	// Ordered says that neighbouring levels tend to cost alike.
	Ordered bool
	// Value optionally gives the ascending numbers that ordered levels stand for.
	// The search then treats wide ranges by ratio, and notices powers of two.
	Value func(level int) float64
}

// A Space is the set of points to search.
type Space struct {
	Dims []Dim
	// Legal optionally says which points may be proposed. It must not keep or change its argument.
	Legal func(Point) bool
	// Points, unless nil, lists the only points that may be proposed.
	Points []Point
	// Inert optionally says that a dimension has no effect at a point. [Online] does not time
	// points against each other that differ only in such dimensions. It must not keep or change p.
	Inert func(p Point, dim int) bool
	// Start is optional. If it is legal, it is proposed first.
	Start Point
}

func (s Space) check() error {
	for i, d := range s.Dims {
		if d.Len < 1 {
			return fmt.Errorf("%w: dimension %d has %d levels, and needs at least 1", ErrInvalid, i, d.Len)
		}
	}
	if s.Start != nil && !s.contains(s.Start) {
		return fmt.Errorf("%w: the start %v is outside the dimensions", ErrInvalid, s.Start)
	}
	for _, p := range s.Points {
		if !s.contains(p) {
			return fmt.Errorf("%w: the listed point %v is outside the dimensions", ErrInvalid, p)
		}
	}
	return nil
}

func (s Space) contains(p Point) bool {
	if len(p) != len(s.Dims) {
		return false
	}
	for i, d := range s.Dims {
		if p[i] < 0 || p[i] >= d.Len {
			return false
		}
	}
	return true
}

// alike reports whether two points differ only where neither has an effect.
func (s Space) alike(p, q Point) bool {
	for i := range p {
		if p[i] != q[i] && (s.Inert == nil || !s.Inert(p, i) || !s.Inert(q, i)) {
			return false
		}
	}
	return true
}

// A pointMap is a map keyed by points, whose look-ups do not allocate.
type pointMap[V any] map[string]V

func appendKey(key []byte, p Point) []byte {
	for _, level := range p {
		key = binary.AppendUvarint(key, uint64(level))
	}
	return key
}

func (m pointMap[V]) get(p Point) (V, bool) {
	var buf [64]byte
	v, ok := m[string(appendKey(buf[:0], p))]
	return v, ok
}

func (m pointMap[V]) has(p Point) bool {
	_, ok := m.get(p)
	return ok
}

func (m pointMap[V]) put(p Point, v V) { m[string(appendKey(nil, p))] = v }
func (m pointMap[V]) remove(p Point)   { delete(m, string(appendKey(nil, p))) }

// An axis places a dimension's levels on the interval from 0 to 1, where all
// strategies measure their steps.
type axis struct {
	Dim
	byRatio     bool
	origin, end float64   // the extreme values, or their logarithms
	table       []float64 // the positions, for a short axis
}

func newAxis(d Dim) axis {
	a := axis{Dim: d}
	if !d.Ordered {
		a.Value = nil
	}
	if a.Value != nil && d.Len > 2 {
		lo, hi := d.Value(0), d.Value(d.Len-1)
		if a.byRatio = lo > 0 && hi >= 8*lo; a.byRatio {
			a.origin, a.end = math.Log(lo), math.Log(hi)
		}
	}
	if d.Len <= 256 {
		table := make([]float64, d.Len)
		for i := range table {
			table[i] = a.position(i)
		}
		a.table = table
	}
	return a
}

func (a *axis) position(level int) float64 {
	switch {
	case a.table != nil:
		return a.table[level]
	case a.byRatio:
		return (math.Log(a.Value(level)) - a.origin) / (a.end - a.origin)
	}
	return float64(level) / float64(max(a.Len-1, 1))
}

// level returns the level nearest to a position.
func (a *axis) level(x float64) int {
	if !a.byRatio {
		return min(int(math.Round(min(max(x, 0), 1)*float64(a.Len-1))), a.Len-1)
	}
	i := sort.Search(a.Len-1, func(i int) bool { return a.position(i) >= x })
	if i > 0 && x-a.position(i-1) < a.position(i)-x {
		i--
	}
	return i
}

// shift moves a level by a signed distance, and by at least one level if there is room.
func (a *axis) shift(level int, by float64) int {
	to := a.level(a.position(level) + by)
	if by > 0 {
		return min(max(to, level+1), a.Len-1)
	}
	return max(min(to, level-1), 0)
}

// scale reports whether order tells anything: two levels are just alternatives.
func (a *axis) scale() bool { return a.Ordered && a.Len > 2 }
