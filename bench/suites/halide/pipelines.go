package halide

//troika:kernel
func gray(y, x int, l, r, g, b [][]float32) {
	l[y][x] = 0.299*r[y][x] + 0.587*g[y][x] + 0.114*b[y][x]
}

//troika:kernel
func gradient(y, x int, ix, iy, l [][]float32) {
	dx := l[y-1][x+1] - l[y-1][x-1] + 2*(l[y][x+1]-l[y][x-1]) + (l[y+1][x+1] - l[y+1][x-1])
	dy := l[y+1][x-1] - l[y-1][x-1] + 2*(l[y+1][x]-l[y-1][x]) + (l[y+1][x+1] - l[y-1][x+1])
	ix[y][x], iy[y][x] = dx*0.125, dy*0.125
}

//troika:kernel
func products(y, x int, xx, yy, xy, ix, iy [][]float32) {
	xx[y][x] = ix[y][x] * ix[y][x]
	yy[y][x] = iy[y][x] * iy[y][x]
	xy[y][x] = ix[y][x] * iy[y][x]
}

func around(a [][]float32, y, x int) float32 {
	return a[y-1][x-1] + a[y-1][x] + a[y-1][x+1] + a[y][x-1] + a[y][x] + a[y][x+1] + a[y+1][x-1] + a[y+1][x] + a[y+1][x+1]
}

//troika:kernel
func response(y, x int, out, xx, yy, xy [][]float32) {
	sxx, syy, sxy := around(xx, y, x), around(yy, y, x), around(xy, y, x)
	trace := sxx + syy
	out[y][x] = sxx*syy - sxy*sxy - 0.04*trace*trace
}

// harrisChain is Harris's corner detector.
func harrisChain(g *grids[float32]) calls {
	l, ix, iy, xx, yy, xy := g.temp(), g.temp(), g.temp(), g.temp(), g.temp(), g.temp()
	return calls{
		grayOver(g.square(0), l, g.input(0, 1), g.input(1, 1), g.input(2, 1)),
		gradientOver(g.square(1), ix, iy, l),
		productsOver(g.square(1), xx, yy, xy, ix, iy),
		responseOver(g.square(2), g.output(), xx, yy, xy),
	}
}

//troika:kernel
func meanAcross(y, x int, out, in [][]uint16) { out[y][x] = (in[y][x-1] + in[y][x] + in[y][x+1]) / 3 }

//troika:kernel
func meanDown(y, x int, out, in [][]uint16) { out[y][x] = (in[y-1][x] + in[y][x] + in[y+1][x]) / 3 }

func boxBlurChain(g *grids[uint16]) calls {
	across := g.temp()
	return calls{meanAcrossOver(g.oblong(0, 1), across, g.input(0, 4096)), meanDownOver(g.square(1), g.output(), across)}
}

// gaussian blurs along one direction.
func gaussian(a [][]float32, y, x, dy, dx int) float32 {
	return 0.27*a[y][x] + 0.215*(a[y-dy][x-dx]+a[y+dy][x+dx]) +
		0.112*(a[y-2*dy][x-2*dx]+a[y+2*dy][x+2*dx]) + 0.038*(a[y-3*dy][x-3*dx]+a[y+3*dy][x+3*dx])
}

//troika:kernel
func blurDown(y, x int, down, l [][]float32) { down[y][x] = gaussian(l, y, x, 1, 0) }

//troika:kernel
func sharpen(y, x int, out, colour, l, down [][]float32) {
	out[y][x] = colour[y][x] * ((2*l[y][x] - gaussian(down, y, x, 0, 1)) / (l[y][x] + 0.01))
}

// unsharpChain sharpens the green of an image by an unsharp mask.
func unsharpChain(g *grids[float32]) calls {
	green, l, down := g.input(1, 1), g.temp(), g.temp()
	return calls{
		grayOver(g.square(0), l, g.input(0, 1), green, g.input(2, 1)),
		blurDownOver(g.oblong(3, 0), down, l),
		sharpenOver(g.square(3), g.output(), green, l, down),
	}
}

//troika:kernel
func erodeAcross(y, x int, out, in [][]uint8) {
	out[y][x] = min(in[y][x-2], in[y][x-1], in[y][x], in[y][x+1], in[y][x+2])
}

//troika:kernel
func erodeDown(y, x int, out, in [][]uint8) {
	out[y][x] = min(in[y-2][x], in[y-1][x], in[y][x], in[y+1][x], in[y+2][x])
}

//troika:kernel
func dilateAcross(y, x int, out, in [][]uint8) {
	out[y][x] = max(in[y][x-2], in[y][x-1], in[y][x], in[y][x+1], in[y][x+2])
}

//troika:kernel
func dilateDown(y, x int, out, in [][]uint8) {
	out[y][x] = max(in[y-2][x], in[y-1][x], in[y][x], in[y+1][x], in[y+2][x])
}

// openingChain erodes an image by a square of 5 × 5, and dilates it again.
func openingChain(g *grids[uint8]) calls {
	low, eroded, high := g.temp(), g.temp(), g.temp()
	return calls{
		erodeAcrossOver(g.oblong(0, 2), low, g.input(0, 256)),
		erodeDownOver(g.square(2), eroded, low),
		dilateAcrossOver(g.oblong(2, 4), high, eroded),
		dilateDownOver(g.square(4), g.output(), high),
	}
}
