package reduce

import (
	"math"
	"reflect"

	"github.com/troika/troika/abi"
)

// Clear fills terms, which has a word for each result of each point, with values that change no result.
func Clear(results []abi.Result, terms []uint64) {
	for i := range terms {
		terms[i] = Identity(results[i%len(results)])
	}
}

// AppendLeaves appends the results of each leaf of a row, given the terms of its points from
// the one with index lo on.
func AppendLeaves(words []uint64, results []abi.Result, lo int, terms []uint64) []uint64 {
	width := len(results)
	for len(terms) > 0 {
		n := min(abi.LeafLen-lo&(abi.LeafLen-1), len(terms)/width)
		for i, r := range results {
			if r.Op == abi.Position {
				words = append(words, firstPosition(results[i-1], terms[i-1:n*width], width))
			} else {
				words = append(words, joinLeaf(r, terms[i:n*width], width))
			}
		}
		lo, terms = lo+n, terms[n*width:]
	}
	return words
}

// joinLeaf joins words that are step apart. Its lanes are rotated, which abi.FoldLanes allows.
func joinLeaf(r abi.Result, words []uint64, step int) uint64 {
	switch {
	case r.Op == abi.Sum && r.Kind == reflect.Float64:
		var lanes [abi.Lanes]float64
		for i, at := 0, 0; at < len(words); i, at = i+1, at+step {
			lanes[i&(abi.Lanes-1)] += math.Float64frombits(words[at])
		}
		return math.Float64bits(abi.FoldLanes(&lanes))
	case r.Op == abi.Sum && r.Kind == reflect.Float32:
		var lanes [abi.Lanes]float32
		for i, at := 0, 0; at < len(words); i, at = i+1, at+step {
			lanes[i&(abi.Lanes-1)] += math.Float32frombits(uint32(words[at]))
		}
		return uint64(math.Float32bits(abi.FoldLanes(&lanes)))
	}
	total := Identity(r)
	for at := 0; at < len(words); at += step {
		total = join(r, total, words[at])
	}
	return total
}
