package sortcpu

import (
	"math/bits"
	"slices"

	"github.com/troika/troika/kernels/internal/sortcpu/internal/simd"
	"github.com/troika/troika/kernels/internal/sortkey"
)

// Vectorised reports whether quicksort and the tree have vector routines here.
func Vectorised() bool { return set != simd.None }

// Survey is what a sample says of keys.
type Survey struct {
	Monotone bool // they only rise or only fall
	Repeats  bool // few are distinct
	Bytes    int  // in which their ranks differ
}

// SurveyOf samples keys.
func SurveyOf[W sortkey.Word](keys []W, c sortkey.Code[W]) Survey {
	var sample [48]W
	if len(keys) < len(sample) {
		return Survey{}
	}
	for i := range sample {
		sample[i] = c.Rank(keys[(len(keys)-1)*i/(len(sample)-1)])
	}
	s := Survey{Monotone: monotone(sample[:], sortkey.Code[W]{})}
	Small(sample[:], sortkey.Code[W]{})
	s.Bytes = (bits.Len64(uint64(int64(sample[len(sample)-1])-int64(sample[0]))) + 7) / 8
	s.Repeats = len(slices.Compact(sample[:])) < len(sample)*3/4
	return s
}

// Even reports whether a sample of sorted keys lies near a straight line.
func Even[W sortkey.Word](keys []W, c sortkey.Code[W]) bool {
	const samples = 8
	if len(keys) < samples {
		return false
	}
	first := c.Rank(keys[0])
	whole := distance(first, c.Rank(keys[len(keys)-1]))
	for i := 1; i < samples; i++ {
		off := distance(first, c.Rank(keys[len(keys)*i/samples])) - whole*float64(i)/samples
		if max(off, -off) >= whole/64 {
			return false
		}
	}
	return true
}
