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
	for ; step < len(words); step *= 2 {
		if r.Kind == reflect.Float64 && r.Op == abi.Sum { // the usual case, without join's branches
			for i := step; i < len(words); i += 2 * step {
				words[i-step] = math.Float64bits(math.Float64frombits(words[i-step]) + math.Float64frombits(words[i]))
			}
			continue
		}
		for i := step; i < len(words); i += 2 * step {
			words[i-step] = join(r, words[i-step], words[i])
		}
	}
}
