package kernels

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"unsafe"
)

// A band is a few neighbouring rows, kept as pieces of diagonals. Along a diagonal both the
// values and the elements of x are neighbours in memory, so a lane can take each row with no
// gather, and one offset stands for all the columns.
//
// A piece fills one cache line, so that vectors read the values from first to last.
const bandRows32, bandRows64 = 16, 8

func bandRows[T Float]() int {
	if unsafe.Sizeof(T(0)) == 4 {
		return bandRows32
	}
	return bandRows64
}

// maxFill is the most room that the pieces may take, for each entry. Beyond it, rows are faster.
const maxFill = 2

// diagonal says where the values of a piece belong.
type diagonal struct {
	offset int32  // an entry's column less its row
	rows   uint32 // a bit for each row of the band that has an entry here
}

// band has count pieces. Bands with the same pattern of entries share their diagonals.
type band struct {
	count, firstPiece, firstDiagonal int32
	gaps                             bool // some row has no entry in some piece
}

// bandLayout is where a matrix's entries go.
type bandLayout struct {
	height    int // rows in a band
	pieces    int
	bands     []band
	diagonals []diagonal
}

// cutBands lays a matrix out in bands, unless too much of them would be empty.
func cutBands(height int, start, column []int32) (l bandLayout, ok bool) {
	l.height = height
	rows, known := len(start)-1, map[string]int32{}
	most := maxFill * int(start[rows]-start[0]) / height
	var own []diagonal
	var key []byte
	for first := 0; first < rows; first += height {
		own, key = appendDiagonals(own[:0], first, start[first:min(first+height, rows)+1], column), key[:0]
		if l.pieces+len(own) > most {
			return bandLayout{}, false
		}
		for _, d := range own {
			key = binary.LittleEndian.AppendUint64(key, uint64(d.offset)<<32|uint64(d.rows))
		}
		at, seen := known[string(key)]
		if !seen {
			at = int32(len(l.diagonals))
			known[string(key)], l.diagonals = at, append(l.diagonals, own...)
		}
		gaps := slices.ContainsFunc(own, func(d diagonal) bool { return bits.OnesCount32(d.rows) < height })
		l.bands = append(l.bands, band{int32(len(own)), int32(l.pieces), at, gaps})
		l.pieces += len(own)
	}
	return l, l.pieces > 0
}

// appendDiagonals appends those of the band at a first row, given where its rows start and end.
// A diagonal takes only the next entry of each row, so the rows keep their order.
func appendDiagonals(all []diagonal, first int, start, column []int32) []diagonal {
	var next [bandRows32]int32
	for copy(next[:], start); ; {
		d := diagonal{offset: math.MaxInt32}
		for lane, end := range start[1:] {
			if next[lane] == end {
				continue
			}
			if offset := column[next[lane]] - int32(first+lane); offset < d.offset {
				d = diagonal{offset, 1 << lane}
			} else if offset == d.offset {
				d.rows |= 1 << lane
			}
		}
		if d.rows == 0 {
			return all
		}
		all = append(all, d)
		for lanes := d.rows; lanes != 0; lanes &= lanes - 1 {
			next[bits.TrailingZeros32(lanes)]++
		}
	}
}

// piecesOf returns the values of all the pieces, with 0 in their gaps.
func piecesOf[T Float](l bandLayout, start []int32, value []T) []T {
	pieces, next := make([]T, l.pieces*l.height), slices.Clone(start)
	for i, b := range l.bands {
		for k, d := range l.diagonals[b.firstDiagonal:][:b.count] {
			piece := pieces[(int(b.firstPiece)+k)*l.height:]
			for lanes := d.rows; lanes != 0; lanes &= lanes - 1 {
				lane := bits.TrailingZeros32(lanes)
				piece[lane] = value[next[i*l.height+lane]]
				next[i*l.height+lane]++
			}
		}
	}
	return pieces
}

// bandProduct sets one element of y. It skips the gaps, since 0 times an infinity would not be 0.
func bandProduct[T Float](row, lane int, b band, y, x []T, pieces [][]T, diagonals []diagonal) {
	var sum T
	own, values := diagonals[b.firstDiagonal:][:b.count], pieces[b.firstPiece:][:b.count]
	if b.gaps {
		bit := uint32(1) << (uint32(lane) & 31)
		for k, d := range own {
			if d.rows&bit != 0 {
				sum += values[k][lane] * x[row+int(d.offset)]
			}
		}
	} else { // most bands, whose vectors then need no masks
		for k, d := range own {
			sum += values[k][lane] * x[row+int(d.offset)]
		}
	}
	if row < len(y) {
		y[row] = sum
	}
}

//troika:kernel
func bandProduct32(i, lane int, y, x []float32, pieces [][]float32, diagonals []diagonal, bands []band) {
	bandProduct(i*bandRows32+lane, lane, bands[i], y, x, pieces, diagonals)
}

//troika:kernel
func bandProduct64(i, lane int, y, x []float64, pieces [][]float64, diagonals []diagonal, bands []band) {
	bandProduct(i*bandRows64+lane, lane, bands[i], y, x, pieces, diagonals)
}
