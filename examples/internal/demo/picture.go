package demo

import (
	"errors"
	"image"
	"image/color"
	"image/png"
	"math"
	"os"

	"gonum.org/v1/plot/palette/moreland"
)

// Picture is a field of numbers to draw, with y upwards. NaN is drawn grey.
type Picture struct {
	Width, Height int
	At            func(y, x int) float64
	Image         image.Image // if set, it is saved as it is instead
}

// minRows makes a field of one row visible.
const minRows = 64

func (p Picture) draw() image.Image {
	if p.Image != nil {
		return p.Image
	}
	lo, hi := math.Inf(1), math.Inf(-1)
	for y := range p.Height {
		for x := range p.Width {
			if v := p.At(y, x); !math.IsNaN(v) {
				lo, hi = min(lo, v), max(hi, v)
			}
		}
	}

	const shades = 255
	scale := moreland.ExtendedBlackBody()
	scale.SetMax(1)
	colours := append(color.Palette(scale.Palette(shades).Colors()), color.Gray{0x80})
	rows := p.Height
	if rows == 1 {
		rows = minRows
	}
	img := image.NewPaletted(image.Rect(0, 0, p.Width, rows), colours)
	for row := range rows {
		for x := range p.Width {
			switch v := p.At((rows-1-row)*p.Height/rows, x); {
			case math.IsNaN(v):
				img.SetColorIndex(x, row, shades)
			case hi > lo:
				img.SetColorIndex(x, row, uint8((v-lo)/(hi-lo)*(shades-1)))
			}
		}
	}
	return img
}

// Scatter returns a picture of where n points lie thickest, from -reach to reach on each axis.
func Scatter(n int, reach float64, at func(i int) (y, x float64)) Picture {
	const side = 512
	counts := make([]float64, side*side)
	for i := range n {
		if y, x := at(i); max(math.Abs(y), math.Abs(x)) < reach {
			cell := func(v float64) int { return min(int((v/reach+1)*side/2), side-1) }
			counts[cell(y)*side+cell(x)]++
		}
	}
	return Picture{Width: side, Height: side, At: func(y, x int) float64 { return math.Log1p(counts[y*side+x]) }}
}

func writePNG(path string, img image.Image) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(png.Encode(file, img), file.Close())
}
