package harness

import (
	"errors"
	"fmt"
	"image/color"
	"slices"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
)

// WritePlot draws the ratio of each comparison that asked for it, warm and
// cold. The file's extension picks the format, such as .svg or .png.
func (r *Report) WritePlot(path string) error {
	var names []string
	var warm, cold plotter.Values
	var labels plotter.XYLabels
	for _, row := range slices.Backward(r.Rows) { // the y axis runs upwards
		if !row.plot || row.Ratio == 0 {
			continue
		}
		labels.XYs = append(labels.XYs, plotter.XY{X: max(row.Ratio, row.ColdRatio), Y: float64(len(names))})
		labels.Labels = append(labels.Labels, fmt.Sprintf("%.2f× %s", row.Ratio, row.Contenders[1].Name))
		_, name, _ := strings.Cut(row.Name, "/")
		names = append(names, name)
		warm, cold = append(warm, row.Ratio), append(cold, row.ColdRatio)
	}
	if len(names) == 0 {
		return errors.New("nothing to plot: none of the plotted comparisons ran")
	}

	const bar = 9 // points
	p := plot.New()
	p.Title.Text = fmt.Sprintf("%s, %d threads", r.Machine.CPU, r.Machine.Threads)
	p.X.Label.Text = "Troika's speed over its peer's"
	p.NominalY(names...)
	for _, series := range []struct {
		name   string
		values plotter.Values
		colour color.Color
		offset vg.Length
	}{
		{"warm", warm, color.RGBA{0x1f, 0x6f, 0xb4, 0xff}, bar / 2.0},
		{"cold", cold, color.RGBA{0xb4, 0xd0, 0xe8, 0xff}, -bar / 2.0},
	} {
		bars, err := plotter.NewBarChart(series.values, bar)
		if err != nil {
			return err
		}
		bars.Horizontal, bars.Color, bars.Offset, bars.LineStyle.Width = true, series.colour, series.offset, 0
		p.Add(bars)
		p.Legend.Add(series.name, bars)
	}
	level, err := plotter.NewLine(plotter.XYs{{X: 1, Y: -0.5}, {X: 1, Y: float64(len(names)) - 0.5}})
	if err != nil {
		return err
	}
	level.Color, level.Dashes = color.Gray{0x70}, []vg.Length{3, 3}
	values, err := plotter.NewLabels(labels)
	if err != nil {
		return err
	}
	values.Offset = vg.Point{X: 4, Y: bar / 2.0}
	for i := range values.TextStyle {
		values.TextStyle[i].YAlign = text.YCenter
	}
	p.Add(level, values)
	p.X.Min, p.X.Max = 0, 1.25*p.X.Max
	return p.Save(560, vg.Length(70+3*bar*len(names)), path)
}
