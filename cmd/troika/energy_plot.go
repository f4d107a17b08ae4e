package main

import (
	"bytes"
	"fmt"
	"image/color"
	"os"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/troika/troika/energy"
)

// drawFront draws a plan's front, baseline, bound and choice as a PNG.
func drawFront(plan *energy.Plan, path string) error {
	p := plot.New()
	p.Title.Text = fmt.Sprintf("Time against energy: the plan takes %.4g s and %.4g J", plan.Seconds, plan.Joules)
	p.X.Label.Text, p.Y.Label.Text = "seconds", "joules"
	p.Title.Padding, p.Legend.Top, p.Legend.XOffs, p.Legend.Padding = 10, true, -8, 3
	p.Add(plotter.NewGrid())
	for _, series := range []struct {
		name   string
		totals []energy.Total
		style  draw.GlyphStyle
	}{
		{"front", plan.Front, draw.GlyphStyle{Color: color.RGBA{0, 114, 178, 255}, Radius: 2, Shape: draw.CircleGlyph{}}},
		{"highest frequencies", []energy.Total{plan.Baseline}, draw.GlyphStyle{Color: color.Black, Radius: 5, Shape: draw.SquareGlyph{}}},
		{"plan", []energy.Total{plan.Total}, draw.GlyphStyle{Color: color.RGBA{213, 94, 0, 255}, Radius: 5, Shape: draw.CircleGlyph{}}},
	} {
		points := &plotter.Scatter{GlyphStyle: series.style}
		for _, t := range series.totals {
			points.XYs = append(points.XYs, plotter.XY{X: t.Seconds, Y: t.Joules})
		}
		p.Add(points)
		p.Legend.Add(series.name, points)
	}
	// A bound far past the slowest plan would squeeze the front into a corner.
	if limit := plan.Baseline.Seconds * (1 + plan.Slowdown/100); limit <= 2*p.X.Max-p.X.Min {
		bound := &plotter.Line{XYs: plotter.XYs{{X: limit, Y: p.Y.Min}, {X: limit, Y: p.Y.Max}}, LineStyle: plotter.DefaultLineStyle}
		bound.Dashes = []vg.Length{4, 3}
		p.Add(bound)
		p.Legend.Add(fmt.Sprintf("%g%% slower", plan.Slowdown), bound)
	}
	image, err := p.WriterTo(8*vg.Inch, 5*vg.Inch, "png")
	if err != nil {
		return err
	}
	var encoded bytes.Buffer
	if _, err := image.WriteTo(&encoded); err != nil {
		return err
	}
	return os.WriteFile(path, encoded.Bytes(), 0o666)
}
