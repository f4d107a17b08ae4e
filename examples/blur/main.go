// Blur softens a PNG image and counts its levels of brightness.
// The kernels and the loop that runs them are in package photo.
//
//	go run ./examples/blur -in photo.png -png soft.png
package main

import (
	"context"
	"flag"
	"fmt"
	"image"
	"image/draw"
	"image/png"
	"io"
	"os"

	"github.com/troika/troika/examples/blur/photo"
	"github.com/troika/troika/examples/internal/demo"
)

// maxPixels keeps a header from claiming more memory than a photograph needs.
const maxPixels = 1 << 28

func main() {
	in := flag.String("in", "", "blur this PNG `file`, and not a test card")
	demo.Main(demo.Defaults{N: 2048, Steps: 16, Counts: "pixels along a side of the test card"}, func(ctx context.Context, run *demo.Run) error {
		img, err := load(*in, run.N)
		if err != nil {
			return err
		}
		p, err := photo.New(run.Runtime, img)
		if err != nil {
			return err
		}
		if err := run.Step(ctx, p); err != nil {
			return err
		}
		counts, err := p.Histogram(context.WithoutCancel(ctx))
		if err != nil {
			return err
		}
		var eighths [8]float64
		levels := make([]float64, len(counts))
		for level, count := range counts {
			levels[level] = float64(count)
			eighths[level/32] += 100 * float64(count) / float64(p.Cells())
		}
		fmt.Printf("per cent of pixels, from dark to light: %.1f\n", eighths)
		return run.Finish(levels, demo.Picture{Image: img})
	})
}

// load reads a PNG file, or makes a test card of side n if there is none.
func load(path string, n int) (*image.RGBA, error) {
	if path == "" && n > maxPixels/n {
		return nil, fmt.Errorf("-n %d is too large; the limit is %d pixels", n, maxPixels)
	} else if path == "" {
		return photo.TestCard(n), nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if size, err := png.DecodeConfig(file); err == nil && size.Width*size.Height > maxPixels {
		return nil, fmt.Errorf("%s is %d × %d; the limit is %d pixels", path, size.Width, size.Height, maxPixels)
	}
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return nil, err
	}
	decoded, err := png.Decode(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	img := image.NewRGBA(decoded.Bounds())
	draw.Draw(img, img.Rect, decoded, img.Rect.Min, draw.Src)
	return img, nil
}
