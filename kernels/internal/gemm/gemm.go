// Package gemm multiplies matrices on one CPU thread. Every element of the product
// is one chain of fused multiply-adds in rising k, whatever the instruction set.
package gemm

import (
	"sync"
	"unsafe"
)

// Float is the type of an element.
type Float interface{ float32 | float64 }

// Matrix has element (y, x) at Data[y*Stride+x].
type Matrix[T Float] struct {
	Data   []T
	Stride int
}

func (m Matrix[T]) from(y, x int) Matrix[T] { return Matrix[T]{m.Data[y*m.Stride+x:], m.Stride} }

func (m Matrix[T]) copyFrom(src Matrix[T], rows, columns int) {
	for y := range rows {
		copy(m.Data[y*m.Stride:][:columns], src.Data[y*src.Stride:])
	}
}

// A block of b is packed to stay in the second-level cache. Each strip of a stays
// in the first while it meets that block, one tile of c at a time.
const (
	tileRows   = 6
	maxTile    = 256  // bytes in a row of the widest tile
	blockDepth = 256  // rows of b
	blockBytes = 2048 // in each of them
)

// tileFunc adds the product of a strip of a and a packed panel of b to a tile of
// c, or to zero if fresh is set. Strides are in bytes, and depth is at least 1.
type tileFunc func(c unsafe.Pointer, cStride int, a unsafe.Pointer, aStride int, panel unsafe.Pointer, depth int, fresh bool)

// slimFunc is a tileFunc for 1 to slimRows rows and up to slimBytes of each. It reads
// b where it lies, and touches nothing beyond the given rows and columns.
type slimFunc func(c unsafe.Pointer, cStride int, a unsafe.Pointer, aStride int, b unsafe.Pointer, bStride, rows, columns, depth int, fresh bool)

const (
	slimRows    = 8
	slimBytes   = 64
	slimColumns = 3  // from which it beats a thinFunc
	slimDepth   = 16 // rows of a wide b that are streamed side by side
)

// thinFunc is a slimFunc for any number of rows and columns. It keeps one row's sums at a time,
// so it suits a small depth, at which it costs least to start.
type thinFunc = slimFunc

const (
	thinSide  = 4  // the most rows, columns or depth of a thin product
	thinDepth = 32 // steps of a row's chain that the processor can overlap with the next row's
	wideDepth = 8  // rows of a wide b that are streamed side by side
)

// unit is one instruction set's code.
type unit struct {
	name           string
	bytes          int // in a row of its tile
	tile32, tile64 tileFunc
	slim32, slim64 slimFunc // nil if the tile is narrow enough
	thin32, thin64 thinFunc // or nil
}

// units are those that this CPU has, best first.
var units = append(vectorUnits(), unit{name: "go", bytes: portableBytes, tile32: portable32, tile64: portable64})

// scratch is one call's memory. Being large, it starts on a page.
type scratch struct {
	block [blockDepth * blockBytes / 8]uint64
	strip [tileRows * blockDepth]uint64
	tile  [tileRows * maxTile / 8]uint64
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

func as[T Float](words []uint64) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(&words[0])), 8*len(words)/int(unsafe.Sizeof(T(0))))
}

// Multiply sets the first rows × columns of c to the product of a and b, which
// have depth columns and depth rows. depth is at least 1.
func Multiply[T Float](c, a, b Matrix[T], rows, columns, depth int) {
	multiply(&units[0], c, a, b, rows, columns, depth)
}

func multiply[T Float](u *unit, c, a, b Matrix[T], rows, columns, depth int) {
	size, tile, slim, thin := int(unsafe.Sizeof(T(0))), u.tile64, u.slim64, u.thin64
	if size == 4 {
		tile, slim, thin = u.tile32, u.slim32, u.thin32
	}
	whole, narrow := part{rows, columns, depth}, b.Stride*size <= 3*slimBytes
	shallow := depth <= thinSide && columns*size < u.bytes
	slimWins := slim != nil && narrow && columns >= slimColumns
	switch { // packing does not pay for these
	case thin != nil && (shallow && !slimWins || rows*columns == 1):
		multiplyInParts(thin, c, a, b, whole, whole)
	case thin != nil && rows <= thinSide && !narrow:
		multiplyInParts(thin, c, a, b, whole, part{rows, columns, wideDepth})
	case slim != nil && narrow:
		multiplyInParts(slim, c, a, b, whole, part{slimRows, slimBytes / size, depth})
	case slim != nil && rows <= slimRows:
		multiplyInParts(slim, c, a, b, whole, part{slimRows, slimBytes / size, slimDepth})
	case thin != nil && min(rows, columns) <= thinSide:
		multiplyInParts(thin, c, a, b, whole, part{slimRows, columns, thinDepth})
	default:
		multiplyPacked(u, tile, c, a, b, rows, columns, depth)
	}
}

func multiplyPacked[T Float](u *unit, tile tileFunc, c, a, b Matrix[T], rows, columns, depth int) {
	size := int(unsafe.Sizeof(T(0)))
	s := scratches.Get().(*scratch)
	defer scratches.Put(s)
	width := u.bytes / size
	block, lastStrip, edge := as[T](s.block[:]), Matrix[T]{as[T](s.strip[:]), blockDepth}, Matrix[T]{as[T](s.tile[:]), width}
	if rows%tileRows != 0 || columns%width != 0 {
		clear(s.strip[:]) // left-overs, though never stored, could be slow subnormals
		clear(s.tile[:])
	}
	for left := 0; left < columns; left += blockBytes / size {
		across := min(blockBytes/size, columns-left)
		for k := 0; k < depth; k += blockDepth {
			deep := min(blockDepth, depth-k)
			pack(block, b.from(k, left), deep, across, width)
			for y := 0; y < rows; y += tileRows {
				strip, high := a.from(y, k), min(tileRows, rows-y)
				if high < tileRows {
					lastStrip.copyFrom(strip, high, deep)
					strip = lastStrip
				}
				for x := 0; x < across; x += width {
					home, wide := c.from(y, left+x), min(width, across-x)
					target, ragged := home, high < tileRows || wide < width
					if ragged {
						target = edge
						edge.copyFrom(home, high, wide)
					}
					tile(unsafe.Pointer(&target.Data[0]), target.Stride*size, unsafe.Pointer(&strip.Data[0]), strip.Stride*size,
						unsafe.Pointer(&block[x*deep]), deep, k == 0)
					if ragged {
						home.copyFrom(edge, high, wide)
					}
				}
			}
		}
	}
}

// part is the size of a product, or of a piece of one.
type part struct{ rows, columns, depth int }

// multiplyInParts gives f a product in pieces of at most some size.
func multiplyInParts[T Float](f slimFunc, c, a, b Matrix[T], whole, most part) {
	size := int(unsafe.Sizeof(T(0)))
	for y := 0; y < whole.rows; y += most.rows {
		for k := 0; k < whole.depth; k += most.depth {
			for x := 0; x < whole.columns; x += most.columns {
				f(unsafe.Pointer(&c.Data[y*c.Stride+x]), c.Stride*size, unsafe.Pointer(&a.Data[y*a.Stride+k]), a.Stride*size,
					unsafe.Pointer(&b.Data[k*b.Stride+x]), b.Stride*size,
					min(most.rows, whole.rows-y), min(most.columns, whole.columns-x), min(most.depth, whole.depth-k), k == 0)
			}
		}
	}
}

// pack lays part of b out as panels of the given width, and pads the last with zeros.
func pack[T Float](block []T, b Matrix[T], deep, across, width int) {
	for k := range deep {
		row := b.Data[k*b.Stride:][:across]
		for x := 0; x < across; x += width {
			to := block[x*deep+k*width:][:width]
			if n := copy(to, row[x:]); n < width {
				clear(to[n:])
			}
		}
	}
}
