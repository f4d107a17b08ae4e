package reduce

import (
	"math"
	"reflect"
	"unsafe"

	"github.com/troika/troika/abi"
)

// Size is the bytes in a result.
func Size(r abi.Result) int {
	switch r.Kind {
	case reflect.Int8, reflect.Uint8:
		return 1
	case reflect.Int16, reflect.Uint16:
		return 2
	case reflect.Int32, reflect.Uint32, reflect.Float32:
		return 4
	}
	return 8
}

// Store writes a result's word to the variable at p.
func Store(p unsafe.Pointer, r abi.Result, word uint64) {
	copy(unsafe.Slice((*byte)(p), Size(r)), (*[8]byte)(unsafe.Pointer(&word))[:])
}

// signBit is the bit that, flipped, makes an integer's words sort as unsigned.
func signBit(r abi.Result) uint64 {
	if r.Kind >= reflect.Int && r.Kind <= reflect.Int64 {
		return 1 << (8*Size(r) - 1)
	}
	return 0
}

func mask(r abi.Result) uint64 { return ^uint64(0) >> (64 - 8*Size(r)) }

// Identity is the word of a result over no points.
func Identity(r abi.Result) uint64 {
	far := math.Inf(1)
	if r.Op == abi.Max {
		far = -far
	}
	switch {
	case r.Op == abi.Sum:
		return 0
	case r.Kind == reflect.Float64:
		return math.Float64bits(far)
	case r.Kind == reflect.Float32:
		return uint64(math.Float32bits(float32(far)))
	case r.Op == abi.Min, r.Op == abi.Position:
		return mask(r) ^ signBit(r)
	}
	return signBit(r)
}

func apply[T float32 | float64 | uint64](op abi.Reduction, a, b T) T {
	switch op {
	case abi.Min:
		return min(a, b)
	case abi.Max:
		return max(a, b)
	}
	return a + b
}

func join(r abi.Result, a, b uint64) uint64 {
	switch {
	case r.Kind == reflect.Float64:
		return math.Float64bits(apply(r.Op, math.Float64frombits(a), math.Float64frombits(b)))
	case r.Kind == reflect.Float32:
		return uint64(math.Float32bits(apply(r.Op, math.Float32frombits(uint32(a)), math.Float32frombits(uint32(b)))))
	case r.Op == abi.Sum:
		return (a + b) & mask(r)
	}
	sign := signBit(r)
	return apply(r.Op, a^sign, b^sign) ^ sign
}

// fold joins a power of two of words, step apart, in pairs, into words[0].
func fold(r abi.Result, words []uint64, step int) {
	if r.Op == abi.Sum && r.Kind == reflect.Float64 {
		step = addByEights[float64](words, step)
	} else if r.Op == abi.Sum && r.Kind == reflect.Float32 {
		step = addByEights[float32](words, step)
	}
	for ; step < len(words); step *= 2 {
		for i := step; i < len(words); i += 2 * step {
			words[i-step] = join(r, words[i-step], words[i])
		}
	}
}

// addByEights does three levels of a fold at a time, and returns the step between the words
// that are left. Where each short row is a leaf, the fold is much of a sum's time.
func addByEights[T float32 | float64](words []uint64, step int) int {
	for ; 7*step < len(words); step *= 8 {
		for i := 0; i < len(words); i += 8 * step {
			first := unsafe.Pointer(&words[i])
			at := func(n int) T { return *(*T)(unsafe.Add(first, 8*n*step)) }
			*(*T)(first) = ((at(0) + at(1)) + (at(2) + at(3))) + ((at(4) + at(5)) + (at(6) + at(7)))
		}
	}
	return step
}
