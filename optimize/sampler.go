package optimize

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
)

// scanLimit bounds the points tested for one proposal. A space no larger than
// this is known to be exhausted when the sampler finds nothing.
const scanLimit = 1 << 22

// A sampler draws points from a space without listing it.
type sampler struct {
	Space
	axes   []axis
	free   []int // the axes with more than one level
	rng    *rand.Rand
	listed pointMap[struct{}]
	size   uint64 // the points, legal or not; 0 if that overflows
	stride uint64 // coprime to size, so that stepping by it visits each point once
}

func newSampler(space Space, seed uint64) (*sampler, error) {
	if err := space.check(); err != nil {
		return nil, err
	}
	s := &sampler{Space: space, rng: rand.New(rand.NewPCG(seed, 0x7472_6f69_6b61))}
	size := big.NewInt(1)
	for i, d := range space.Dims {
		s.axes = append(s.axes, newAxis(d))
		size.Mul(size, big.NewInt(int64(d.Len)))
		if d.Len > 1 {
			s.free = append(s.free, i)
		}
	}
	if space.Points != nil {
		s.listed = make(pointMap[struct{}], len(space.Points))
		for _, p := range space.Points {
			s.listed.put(p, struct{}{})
		}
		size.SetInt64(int64(len(space.Points)))
		if len(space.Points) == 0 {
			return nil, fmt.Errorf("%w: the list of points is empty", ErrNoLegalPoint)
		}
	}
	if size.IsInt64() {
		s.size = size.Uint64()
		s.stride = uint64(float64(s.size) / math.Phi)
		for new(big.Int).GCD(nil, nil, size, new(big.Int).SetUint64(s.stride)).Uint64() != 1 {
			s.stride++
		}
	}
	return s, nil
}

func (s *sampler) legal(p Point) bool {
	return (s.listed == nil || s.listed.has(p)) && (s.Legal == nil || s.Legal(p))
}

// random fills p with a point that may be illegal.
func (s *sampler) random(p Point) {
	if s.Points != nil {
		copy(p, s.Points[s.rng.IntN(len(s.Points))])
		return
	}
	for i := range p {
		p[i] = s.randomLevel(i)
	}
}

func (s *sampler) randomLevel(i int) int {
	a := &s.axes[i]
	if a.byRatio && a.Len > 32 && s.rng.IntN(4) > 0 {
		return a.level(s.rng.Float64())
	}
	return s.rng.IntN(a.Len)
}

// mutate gives n random axes of p another level, near or far. The result may be illegal.
func (s *sampler) mutate(p Point, n int) {
	for range min(n, len(s.free)) {
		i := s.free[s.rng.IntN(len(s.free))]
		a, level := &s.axes[i], p[i]
		if a.scale() && s.rng.IntN(2) == 0 {
			level = a.shift(level, s.rng.NormFloat64()*0.1)
		} else {
			level = s.randomLevel(i)
		}
		if level == p[i] {
			level = (level + 1 + s.rng.IntN(a.Len-1)) % a.Len
		}
		p[i] = level
	}
}

// A scan visits every point of a space once, in a scattered order. In a space
// too large to number it draws at random.
type scan struct{ at, visited uint64 }

func (s *sampler) newScan() scan { return scan{at: s.rng.Uint64N(max(s.size, 1))} }

// advance fills p with the scan's next point, or reports that none is left.
func (s *sampler) advance(c *scan, p Point) bool {
	if s.size == 0 {
		for i := range p {
			p[i] = s.rng.IntN(s.axes[i].Len)
		}
		return true
	}
	if c.visited == s.size {
		return false
	}
	c.visited++
	c.at = (c.at + s.stride) % s.size
	if s.Points != nil {
		copy(p, s.Points[c.at])
		return true
	}
	index := c.at
	for i := range p {
		n := uint64(s.axes[i].Len)
		p[i], index = int(index%n), index/n
	}
	return true
}

// near returns a point that passes ok and is close to p, or nil. It may return p itself.
func (s *sampler) near(p Point, tries int, ok func(Point) bool) Point {
	if ok(p) {
		return p
	}
	q := make(Point, len(p))
	for try := range tries {
		copy(q, p)
		s.mutate(q, 1+4*try/tries)
		if ok(q) {
			return q
		}
	}
	return nil
}

// anyLegal returns some legal point, by preference the start or one like it.
func (s *sampler) anyLegal() (Point, error) {
	if s.Start != nil {
		if p := s.near(slices.Clone(s.Start), 256, s.legal); p != nil {
			return p, nil
		}
	}
	p, c := make(Point, len(s.axes)), s.newScan()
	for try := range scanLimit + 1 {
		if !s.advance(&c, p) {
			return nil, fmt.Errorf("%w: all %d were tested; loosen a constraint or release a pinned value", ErrNoLegalPoint, s.size)
		}
		if s.legal(p) {
			return p, nil
		}
		// Limits on sums and products leave a corner that even sampling never finds.
		if try < 1<<14 {
			reach := s.rng.Float64()
			for i := range p {
				p[i] = s.axes[i].level(reach * s.rng.Float64())
			}
			if s.legal(p) {
				return p, nil
			}
		}
	}
	return nil, fmt.Errorf("%w among the %d tested: start from one that does", ErrNoLegalPoint, scanLimit)
}
