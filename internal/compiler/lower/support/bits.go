package support

import "math/bits"

// Len is bits.Len.
func Len(x uint) int { return 64 - bits.LeadingZeros64(uint64(x)) }

// OnesCount is bits.OnesCount.
func OnesCount(x uint) int { return bits.OnesCount64(uint64(x)) }

// LeadingZeros is bits.LeadingZeros.
func LeadingZeros(x uint) int { return bits.LeadingZeros64(uint64(x)) }

// TrailingZeros is bits.TrailingZeros.
func TrailingZeros(x uint) int { return bits.TrailingZeros64(uint64(x)) }

// Reverse is bits.Reverse.
func Reverse(x uint) uint { return uint(Reverse64(uint64(x))) }

// RotateLeft is bits.RotateLeft.
func RotateLeft(x uint, k int) uint { return x<<(uint(k)&63) | x>>(uint(-k)&63) }

// Len8 is bits.Len8.
func Len8(x uint8) int { return 64 - bits.LeadingZeros64(uint64(x)) }

// OnesCount8 is bits.OnesCount8.
func OnesCount8(x uint8) int { return bits.OnesCount64(uint64(x)) }

// LeadingZeros8 is bits.LeadingZeros8.
func LeadingZeros8(x uint8) int { return bits.LeadingZeros64(uint64(x)) - 56 }

// TrailingZeros8 is bits.TrailingZeros8.
func TrailingZeros8(x uint8) int { return bits.TrailingZeros64(uint64(x) | 1<<8) }

// Reverse8 is bits.Reverse8.
func Reverse8(x uint8) uint8 { return uint8(Reverse64(uint64(x)) >> 56) }

// RotateLeft8 is bits.RotateLeft8.
func RotateLeft8(x uint8, k int) uint8 { return x<<(uint(k)&7) | x>>(uint(-k)&7) }

// Len16 is bits.Len16.
func Len16(x uint16) int { return 64 - bits.LeadingZeros64(uint64(x)) }

// OnesCount16 is bits.OnesCount16.
func OnesCount16(x uint16) int { return bits.OnesCount64(uint64(x)) }

// LeadingZeros16 is bits.LeadingZeros16.
func LeadingZeros16(x uint16) int { return bits.LeadingZeros64(uint64(x)) - 48 }

// TrailingZeros16 is bits.TrailingZeros16.
func TrailingZeros16(x uint16) int { return bits.TrailingZeros64(uint64(x) | 1<<16) }

// Reverse16 is bits.Reverse16.
func Reverse16(x uint16) uint16 { return uint16(Reverse64(uint64(x)) >> 48) }

// RotateLeft16 is bits.RotateLeft16.
func RotateLeft16(x uint16, k int) uint16 { return x<<(uint(k)&15) | x>>(uint(-k)&15) }

// Len32 is bits.Len32.
func Len32(x uint32) int { return 64 - bits.LeadingZeros64(uint64(x)) }

// OnesCount32 is bits.OnesCount32.
func OnesCount32(x uint32) int { return bits.OnesCount64(uint64(x)) }

// LeadingZeros32 is bits.LeadingZeros32.
func LeadingZeros32(x uint32) int { return bits.LeadingZeros64(uint64(x)) - 32 }

// TrailingZeros32 is bits.TrailingZeros32.
func TrailingZeros32(x uint32) int { return bits.TrailingZeros64(uint64(x) | 1<<32) }

// Reverse32 is bits.Reverse32.
func Reverse32(x uint32) uint32 { return uint32(Reverse64(uint64(x)) >> 32) }

// RotateLeft32 is bits.RotateLeft32.
func RotateLeft32(x uint32, k int) uint32 { return x<<(uint(k)&31) | x>>(uint(-k)&31) }

// Len64 is bits.Len64.
func Len64(x uint64) int { return 64 - bits.LeadingZeros64(x) }

// RotateLeft64 is bits.RotateLeft64.
func RotateLeft64(x uint64, k int) uint64 { return x<<(uint(k)&63) | x>>(uint(-k)&63) }

// Reverse64 is bits.Reverse64.
func Reverse64(x uint64) uint64 {
	x = swap(x, 0x5555555555555555, 1)
	x = swap(x, 0x3333333333333333, 2)
	return ReverseBytes64(swap(x, 0x0f0f0f0f0f0f0f0f, 4))
}

// ReverseBytes64 is bits.ReverseBytes64.
func ReverseBytes64(x uint64) uint64 {
	x = swap(x, 0x00ff00ff00ff00ff, 8)
	x = swap(x, 0x0000ffff0000ffff, 16)
	return x<<32 | x>>32
}

// swap exchanges the bits under mask with those n places higher.
func swap(x, mask uint64, n uint) uint64 { return x&mask<<n | x>>n&mask }

// ReverseBytes is bits.ReverseBytes.
func ReverseBytes(x uint) uint { return uint(ReverseBytes64(uint64(x))) }

// ReverseBytes16 is bits.ReverseBytes16.
func ReverseBytes16(x uint16) uint16 { return x<<8 | x>>8 }

// ReverseBytes32 is bits.ReverseBytes32.
func ReverseBytes32(x uint32) uint32 { return x<<24 | x&0xff00<<8 | x>>8&0xff00 | x>>24 }

// Add64 is bits.Add64.
func Add64(x, y, carry uint64) (uint64, uint64) {
	// Halving first leaves room for the carry in the top bit.
	return x + y + carry, (x>>1 + y>>1 + (x&1+y&1+carry)>>1) >> 63
}

// Sub64 is bits.Sub64.
func Sub64(x, y, borrow uint64) (uint64, uint64) {
	diff, carry := Add64(x, ^y, 1-borrow)
	return diff, 1 - carry
}

// Rem64 is bits.Rem64.
func Rem64(hi, lo, y uint64) uint64 {
	if hi >= y {
		hi %= y
	}
	_, rem := bits.Div64(hi, lo, y)
	return rem
}

// Add32 is bits.Add32.
func Add32(x, y, carry uint32) (uint32, uint32) {
	sum := uint64(x) + uint64(y) + uint64(carry)
	return uint32(sum), uint32(sum >> 32)
}

// Sub32 is bits.Sub32.
func Sub32(x, y, borrow uint32) (uint32, uint32) {
	diff := uint64(x) - uint64(y) - uint64(borrow)
	return uint32(diff), uint32(diff >> 63)
}

// Mul32 is bits.Mul32.
func Mul32(x, y uint32) (uint32, uint32) {
	product := uint64(x) * uint64(y)
	return uint32(product >> 32), uint32(product)
}

// Div32 is bits.Div32. Its panic becomes a fault.
func Div32(hi, lo, y uint32) (uint32, uint32) {
	if y <= hi {
		panic("overflow")
	}
	return uint32((uint64(hi)<<32 | uint64(lo)) / uint64(y)), Rem32(hi, lo, y)
}

// Rem32 is bits.Rem32.
func Rem32(hi, lo, y uint32) uint32 { return uint32((uint64(hi)<<32 | uint64(lo)) % uint64(y)) }

// Add is bits.Add.
func Add(x, y, carry uint) (uint, uint) { return pair(Add64(uint64(x), uint64(y), uint64(carry))) }

// Sub is bits.Sub.
func Sub(x, y, borrow uint) (uint, uint) { return pair(Sub64(uint64(x), uint64(y), uint64(borrow))) }

// Mul is bits.Mul.
func Mul(x, y uint) (uint, uint) { return pair(bits.Mul64(uint64(x), uint64(y))) }

// Div is bits.Div.
func Div(hi, lo, y uint) (uint, uint) { return pair(bits.Div64(uint64(hi), uint64(lo), uint64(y))) }

// Rem is bits.Rem.
func Rem(hi, lo, y uint) uint { return uint(Rem64(uint64(hi), uint64(lo), uint64(y))) }

func pair(a, b uint64) (uint, uint) { return uint(a), uint(b) }
