package policy

import (
	"slices"

	"github.com/troika/troika/optimize"
)

// shifts are the percentages of a loop that may be added to or taken from a
// site's share of the fastest split. A few percent is often all that the bound allows.
var shifts = []float64{-70, -50, -35, -25, -18, -13, -10, -8, -6, -5, -4, -3, -2, -1, 0, 1, 2, 3, 4, 5, 6, 8, 10, 13, 18, 25, 35, 50, 70}

// splits is the space of splits around the fastest. Its first dimension picks
// the sites that work, and each further one shifts a site's share.
type splits struct {
	fastest, limits []float64
	most            []float64 // the limits, lowered for sites that the objective does not cover
	subsets         [][]int
	shifted         []int
}

func newSplits(fastest, limits []float64, covered func(site int) bool) *splits {
	s := &splits{fastest: slices.Clone(fastest), limits: slices.Clone(limits)}
	var sites []int
	for site, limit := range limits {
		if limit > 0 {
			sites = append(sites, site)
		}
		if !covered(site) {
			limit = 0
		}
		s.most = append(s.most, max(limit, fastest[site]))
	}
	s.subsets = [][]int{sites}
	if len(sites) < 2 {
		return s
	}
	s.shifted = sites[1:]
	for i, site := range sites {
		s.subsets = append(s.subsets, []int{site})
		if len(sites) > 2 {
			s.subsets, s.shifted = append(s.subsets, slices.Delete(slices.Clone(sites), i, i+1)), sites
		}
	}
	return s
}

func (s *splits) space() optimize.Space {
	space := optimize.Space{Dims: []optimize.Dim{{Len: len(s.subsets)}}, Start: optimize.Point{0}}
	for range s.shifted {
		space.Dims = append(space.Dims, optimize.Dim{Len: len(shifts), Ordered: true})
		space.Start = append(space.Start, slices.Index(shifts, 0))
	}
	shares := make([]float64, len(s.fastest))
	space.Legal = func(p optimize.Point) bool { return s.fill(shares, p) }
	return space
}

// fill sets the shares of a point, and reports whether they are within the limits.
func (s *splits) fill(shares []float64, p optimize.Point) bool {
	copy(shares, s.fastest)
	subset := s.subsets[p[0]]
	if p[0] > 0 {
		for site := range shares {
			if !slices.Contains(subset, site) {
				shares[site] = 0
			}
		}
		rescale(shares, subset, -1, 1)
	}
	for i, site := range s.shifted {
		if shift := shifts[p[1+i]] / 100; shift != 0 && len(subset) > 1 && slices.Contains(subset, site) {
			shares[site] = min(max(shares[site]+shift, 0), 1)
			rescale(shares, subset, site, 1-shares[site])
		}
	}
	for site, share := range shares {
		if share > s.most[site]+1e-9 {
			return false
		}
	}
	return true
}

// rescale scales the shares of a subset, but for one site's, so that they add up to total.
func rescale(shares []float64, subset []int, but int, total float64) {
	sum, count := 0.0, 0.0
	for _, site := range subset {
		if site != but {
			sum, count = sum+shares[site], count+1
		}
	}
	for _, site := range subset {
		if site != but && sum > 0 {
			shares[site] = shares[site] / sum * total
		} else if site != but {
			shares[site] = total / count
		}
	}
}
