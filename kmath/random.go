package kmath

import "math"

// Philox returns 128 random bits that depend only on counter and key. It is
// Philox4x32-10, of Salmon, Moraes, Dror and Shaw (2011). Having no state, it gives
// every point of a loop the same numbers however the loop is split. It is not for
// cryptography.
func Philox(counter [4]uint32, key [2]uint32) [4]uint32 {
	a, b, c, d := counter[0], counter[1], counter[2], counter[3]
	k0, k1 := key[0], key[1]
	for range 10 {
		p, q := uint64(a)*0xd2511f53, uint64(c)*0xcd9e8d57
		a, b, c, d = uint32(q>>32)^b^k0, uint32(q), uint32(p>>32)^d^k1, uint32(p)
		k0 += 0x9e3779b9
		k1 += 0xbb67ae85
	}
	return [4]uint32{a, b, c, d}
}

// Bits returns the output of [Philox] for the key seed and the counter made of index
// and then stream, each with its low half first.
//
// Bits, Uniform, Normal and their variants all draw on the same bits for the same
// arguments. For independent numbers, vary any one argument.
func Bits(seed, stream, index uint64) (first, second uint64) {
	r := Philox(
		[4]uint32{uint32(index), uint32(index >> 32), uint32(stream), uint32(stream >> 32)},
		[2]uint32{uint32(seed), uint32(seed >> 32)})
	return uint64(r[1])<<32 | uint64(r[0]), uint64(r[3])<<32 | uint64(r[2])
}

// fraction makes a number in [0, 1) of the top 52 bits.
func fraction(bits uint64) float64 { return math.Float64frombits(oneBits|bits>>12) - 1 }

// Uniform returns a random multiple of 2⁻⁵² in [0, 1). See [Bits] for the arguments.
func Uniform(seed, stream, index uint64) float64 {
	first, _ := Bits(seed, stream, index)
	return fraction(first)
}

// Uniform2 returns the result of [Uniform] and a second, independent one, for the
// price of one.
func Uniform2(seed, stream, index uint64) (float64, float64) {
	first, second := Bits(seed, stream, index)
	return fraction(first), fraction(second)
}

// Uniform32 returns a random multiple of 2⁻²³ in [0, 1). See [Bits] for the arguments.
func Uniform32(seed, stream, index uint64) float32 {
	first, _ := Bits(seed, stream, index)
	return math.Float32frombits(oneBits32|uint32(first>>41)) - 1
}

// Normal returns a random number from the standard normal distribution, less than 8.5
// in size. See [Bits] for the arguments.
func Normal(seed, stream, index uint64) float64 {
	x, _ := Normal2(seed, stream, index)
	return x
}

// Normal2 returns the result of [Normal] and a second, independent one, for the price
// of one.
func Normal2(seed, stream, index uint64) (float64, float64) {
	// The Box-Muller transform. The angle is drawn within one quadrant, so that it
	// needs no reduction, and two spare bits reflect it into the others.
	first, second := Bits(seed, stream, index)
	radius := math.Sqrt(-2 * logOfParts(splitLog(1-fraction(first))))
	x, y := sinCos(float64((fraction(second)-0.5)*(math.Pi/2)), 0)
	if second&1 != 0 {
		x, y = y, x
	}
	radius = flip(radius, second<<62)
	return float64(radius * x), float64(radius * y)
}
