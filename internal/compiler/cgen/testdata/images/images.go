// Package images has filters on [y][x][colour] that treat the edges apart.
package images

//troika:kernel
func clamped(y, x, c int, out, in [][][]uint8, w int) {
	right := x + 2
	if right >= w {
		right = w - 1
	}
	out[y][x][c] = uint8((int(in[max(y-1, 0)][max(x-1, 0)][c]) + int(in[y][right][c]) + int(in[y][min(x, w-1)][c])) / 3)
}

//troika:kernel
func framed(y, x, c int, out, in [][][]uint8, w int) {
	if y == 0 || x == 0 || w-1 <= x {
		out[y][x][c] = 7
		return
	}
	if v := in[y][x+1][c]; v > 100 {
		out[y][x][c] = v - in[y-1][x-1][c]
	}
}

// These cannot join their rows.

//troika:kernel
func tinted(y, x, c int, out, in [][][]uint8, w int) {
	out[y][x][c] = in[y][min(x+1, w-1)][c] + uint8(c)
}

//troika:kernel
func firstColour(y, x, c int, out, in [][][]uint8, w int) { out[y][x][c] = in[y][min(x+1, w-1)][0] }

//troika:kernel
func eitherSide(y, x, c int, out, in [][][]uint8, w int) {
	from := max(x-1, 0)
	if in[y][x][c] > 100 {
		from = min(x+1, w-1)
	}
	out[y][x][c] = in[y][from][c]
}
