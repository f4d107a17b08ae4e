package launch

import (
	"math"
	"reflect"
	"slices"

	"github.com/troika/troika/abi"
)

// What a block may keep in shared memory.
const (
	tallyBins, tallyBytes = 2048, 8 // integer bins, and the size of each

	mostSlots, leastSlots, slotBytes = 2048, 256, 12 // words of float bins
)

// sharedBins says which sums a block gathers in shared memory; see c/bins.c.
type sharedBins struct {
	Tally, TallyBins int // integer bins: in all, and of each tallied array

	Slots     int // in the hash table of float words
	KeysEach  int // for the words of each array
	FloatBins []floatBins
}

// floatBins is a kernel's arrays of bins of one float type.
type floatBins struct {
	Type               string
	Fraction, Exponent int // bits of the float's fields
	Width, Words       int // bits from one digit to the next, and words in a bin
	Arrays             []keyedArray
}

type keyedArray struct{ N, FirstKey int }

func sumsFloats(a abi.Array) bool { return a.Bins && a.BinFormat().DeviceWords > 1 }

// placeBins shares some bytes of shared memory among the unit's bins.
func (u *unit) placeBins(k *abi.Kernel, bytes int) {
	var tallied []*unitArray
	for n, a := range k.Arrays {
		if a.Bins && !sumsFloats(a) && slices.ContainsFunc(a.BinFormat().Fields, func(f abi.Field) bool { return f.Op == abi.BinAdd }) {
			tallied = append(tallied, &u.Arrays[n])
		}
	}
	if len(tallied) > 0 && bytes >= tallyBins*tallyBytes {
		u.TallyBins = tallyBins / len(tallied)
		for _, a := range tallied {
			a.Tallied, a.TallyAt = true, u.Tally
			u.Tally += u.TallyBins
		}
		bytes -= u.Tally * tallyBytes
	}
	if bytes < leastSlots*slotBytes || !slices.ContainsFunc(k.Arrays, sumsFloats) {
		return
	}
	u.Slots, u.KeysEach = floorPow2(min(bytes/slotBytes, mostSlots)), (math.MaxUint32-1)/len(u.Arrays)
	u.addFloatBins(k, reflect.Float32, floatBins{Type: "f32", Fraction: 23, Exponent: 8, Width: 32})
	u.addFloatBins(k, reflect.Float64, floatBins{Type: "f64", Fraction: 52, Exponent: 11, Width: 52})
}

func (u *unit) addFloatBins(k *abi.Kernel, kind reflect.Kind, f floatBins) {
	for n, a := range k.Arrays {
		// A key does not say how wide its digit is, so an array with both kinds has none.
		if format := a.BinFormat(); a.Bins && format.Sums(kind) && format.Sums(reflect.Float32) != format.Sums(reflect.Float64) {
			f.Arrays = append(f.Arrays, keyedArray{N: n, FirstKey: 1 + n*u.KeysEach}) // 0 marks a free slot
		}
	}
	if f.Words = abi.BinWords(kind); len(f.Arrays) > 0 {
		u.FloatBins = append(u.FloatBins, f)
	}
}
