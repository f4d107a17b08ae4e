package ref

import (
	"math"
	"unsafe"
)

// Complex is any complex type.
type Complex interface{ ~complex64 | ~complex128 }

// fuses says that this build of Go fuses multiply-adds, as it then does within a complex product or quotient.
var fuses = mulAdd(1+0x1p-30, 1-0x1p-30, -1) != 0

//go:noinline
func mulAdd(x, y, z float64) float64 { return x*y + z }

// Product is x * y, with each operation rounded.
func Product[T Complex](x, y T) T {
	if !fuses {
		return x * y
	}
	p, q := complex128(x), complex128(y)
	return T(complex(Round(real(p)*real(q))-Round(imag(p)*imag(q)), Round(real(p)*imag(q))+Round(imag(p)*real(q))))
}

// Quotient is x / y, with each operation rounded.
func Quotient[T Complex](x, y T) T {
	if !fuses {
		return x / y
	}
	a, b, c, d := real(complex128(x)), imag(complex128(x)), real(complex128(y)), imag(complex128(y))
	re, im, scale := Round(a*(c/d))+b, Round(b*(c/d))-a, d+Round(c/d*c)
	if math.Abs(c) >= math.Abs(d) {
		re, im, scale = a+Round(b*(d/c)), b-Round(a*(d/c)), c+Round(d/c*d)
	}
	if re, im = re/scale, im/scale; math.IsNaN(re) && math.IsNaN(im) {
		return x / y // an infinity, a zero or a NaN, however it is rounded
	}
	return T(complex(re, im))
}

// AddComplex is Add for each part.
func AddComplex[T Complex](p *T, x T) {
	if z := complex128(x); unsafe.Sizeof(x) == 8 {
		addParts((*[2]float32)(unsafe.Pointer(p)), z)
	} else {
		addParts((*[2]float64)(unsafe.Pointer(p)), z)
	}
}

func addParts[T Float](parts *[2]T, z complex128) {
	Add(&parts[0], T(real(z)))
	Add(&parts[1], T(imag(z)))
}

// SubComplex is AddComplex of -x.
func SubComplex[T Complex](p *T, x T) { AddComplex(p, -x) }

// MulComplex is *p *= x.
func MulComplex[T Complex](p *T, x T) { *p = Product(*p, x) }

// DivComplex is *p /= x.
func DivComplex[T Complex](p *T, x T) { *p = Quotient(*p, x) }
