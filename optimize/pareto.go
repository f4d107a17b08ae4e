package optimize

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

const (
	crossRate = 0.9
	// The larger these are, the nearer a child stays to its parents.
	crossSpread  = 15
	mutateSpread = 20
	breedTries   = 16 // for a legal child
)

// A Solution is a point and its two costs.
type Solution struct {
	Point Point
	Costs [2]float64
}

// ParetoOptions adjust [Pareto].
type ParetoOptions struct {
	Population  int // 0 means 100
	Generations int // 0 means 250
	Seed        uint64
	// Seeds join the first generation, as does the space's Start. Those that are
	// illegal or outside the space are ignored.
	Seeds []Point
}

// Pareto minimises two costs at once with NSGA-II. It returns the members of
// the last generation that no other member matches in one cost and beats in the
// other, by rising first cost. NaN or an infinity means that a point failed.
//
// A smooth range is an ordered dimension with many levels. costs is called at
// most Population times in each generation, and must not keep or change its argument.
func Pareto(space Space, costs func(Point) [2]float64, opts ParetoOptions) ([]Solution, error) {
	size, generations := cmp.Or(opts.Population, 100), cmp.Or(opts.Generations, 250)
	if size < 2 || generations < 0 || costs == nil {
		return nil, fmt.Errorf("%w: Pareto needs costs, a population of 2 or more and no negative generations", ErrInvalid)
	}
	sampler, err := newSampler(space, opts.Seed)
	if err != nil {
		return nil, err
	}
	first, err := sampler.anyLegal()
	if err != nil {
		return nil, err
	}
	n := &nsga{sampler: sampler, costs: costs, size: size}
	for _, p := range append([]Point{first}, opts.Seeds...) {
		if sampler.contains(p) && sampler.legal(p) {
			n.add(slices.Clone(p))
		}
	}
	n.scatter()
	n.survive()
	for range generations {
		n.breed()
		n.survive()
	}
	var front []Solution
	for _, m := range n.members {
		if m.rank == 0 {
			front = append(front, m.Solution)
		}
	}
	if front == nil {
		return nil, ErrAllFailed
	}
	slices.SortFunc(front, func(a, b Solution) int { return cmp.Compare(a.Costs[0], b.Costs[0]) })
	return front, nil
}

type nsga struct {
	*sampler
	costs   func(Point) [2]float64
	size    int
	members []*individual
}

type individual struct {
	Solution
	rank int     // of its front, from 0
	room float64 // between its neighbours in that front
}

// fitter orders individuals by front, and within one by room.
func fitter(a, b *individual) int {
	return cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(b.room, a.room))
}

func (n *nsga) add(p Point) {
	if c := n.costs(p); c[0]-c[0] == 0 && c[1]-c[1] == 0 { // finite
		n.members = append(n.members, &individual{Solution: Solution{p, c}})
	}
}

// addLegal adds the first legal point that draw makes, if it makes one soon.
func (n *nsga) addLegal(draw func(Point)) {
	p := make(Point, len(n.Dims))
	for range breedTries {
		if draw(p); n.legal(p) {
			n.add(p)
			return
		}
	}
}

func (n *nsga) scatter() {
	for range n.size - len(n.members) {
		n.addLegal(n.random)
	}
}

func (n *nsga) breed() {
	parents := n.members
	if len(parents) < 2 || n.Points != nil { // a child of listed points is seldom listed
		for range n.size {
			n.addLegal(n.random)
		}
		return
	}
	// The members are in order of fitness, so the lower index wins a tournament.
	pick := func() Point { return parents[min(n.rng.IntN(len(parents)), n.rng.IntN(len(parents)))].Point }
	for range n.size {
		n.addLegal(func(child Point) {
			if copy(child, pick()); n.rng.Float64() < crossRate {
				n.cross(child, pick())
			}
			n.perturb(child)
		})
	}
}

// cross mixes other into about half of child's levels, by simulated binary
// crossover where they are ordered.
func (n *nsga) cross(child, other Point) {
	for _, i := range n.free {
		if child[i] == other[i] || n.rng.IntN(2) == 0 {
			continue
		}
		if !n.Dims[i].Ordered {
			child[i] = other[i]
			continue
		}
		spread := math.Pow(1-n.rng.Float64(), float64(1-2*n.rng.IntN(2))/(crossSpread+1))
		half := float64(other[i]-child[i]) / 2
		child[i] = n.nearest(i, float64(child[i])+half+spread*half)
	}
}

// perturb changes one level on average, by polynomial mutation where they are ordered.
func (n *nsga) perturb(child Point) {
	for _, i := range n.free {
		if n.rng.IntN(max(len(n.free), 2)) > 0 {
			continue
		}
		if d := n.Dims[i]; d.Ordered {
			step := max((1-math.Pow(n.rng.Float64(), 1.0/(mutateSpread+1)))*float64(d.Len-1), 1)
			child[i] = n.nearest(i, float64(child[i])+step*float64(1-2*n.rng.IntN(2)))
		} else {
			child[i] = n.rng.IntN(d.Len)
		}
	}
}

func (n *nsga) nearest(dim int, level float64) int {
	last := n.Dims[dim].Len - 1
	if level >= float64(last) {
		return last
	}
	return int(math.Round(max(level, 0)))
}

// survive sorts the members into fronts, and keeps the fittest. With two costs
// one sort does it: each member joins the first front whose last does not beat it.
// Of members with equal costs only the first stays in a front, lest copies fill it.
func (n *nsga) survive() {
	slices.SortStableFunc(n.members, func(a, b *individual) int { return slices.Compare(a.Costs[:], b.Costs[:]) })
	var fronts [][]*individual
	for _, m := range n.members {
		m.rank, _ = slices.BinarySearchFunc(fronts, m, func(front []*individual, m *individual) int {
			if front[len(front)-1].Costs[1] <= m.Costs[1] {
				return -1
			}
			return 1
		})
		if m.rank == len(fronts) {
			fronts = append(fronts, nil)
		}
		fronts[m.rank] = append(fronts[m.rank], m)
	}
	for _, front := range fronts {
		first, last := front[0], front[len(front)-1]
		first.room, last.room = math.Inf(1), math.Inf(1)
		for i := 1; i < len(front)-1; i++ {
			front[i].room = 0
			for c := range 2 {
				front[i].room += (front[i+1].Costs[c] - front[i-1].Costs[c]) / (last.Costs[c] - first.Costs[c])
			}
		}
	}
	slices.SortStableFunc(n.members, fitter)
	n.members = n.members[:min(len(n.members), n.size)]
}
