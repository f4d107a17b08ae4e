package reduce

import (
	"math"
	"reflect"

	"github.com/troika/troika/abi"
)

// firstPosition joins Positions. Each follows its value of r, and the pairs are step words apart.
// The values are left alone, so a Position must be joined before the result that it locates.
func firstPosition(r abi.Result, words []uint64, step int) uint64 {
	best, position := words[0], words[1]
	for at := step; at < len(words); at += step {
		if beats(r, words[at], words[at+1], best, position) {
			best, position = words[at], words[at+1]
		}
	}
	return position
}

// beats reports whether a value of a Min or Max at one position takes the place of another.
func beats(r abi.Result, value, position, best, bestPosition uint64) bool {
	nan, bestNaN := isNaN(r, value), isNaN(r, best)
	switch {
	case value == best, nan && bestNaN:
		return position < bestPosition
	case nan || bestNaN:
		return nan
	}
	return join(r, value, best) == value
}

func isNaN(r abi.Result, word uint64) bool {
	if r.Kind == reflect.Float32 {
		return math.IsNaN(float64(math.Float32frombits(uint32(word))))
	}
	return r.Kind == reflect.Float64 && math.IsNaN(math.Float64frombits(word))
}
