// Package gantt draws replays as Gantt charts.
package gantt

import (
	"bytes"
	"fmt"
	"image/color"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/palette"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/troika/troika/internal/runtime/sched/replay"
)

// columns is the resolution in time. It bounds the size of a drawing, however
// many jobs there are.
const columns = 1000

// Check returns an error unless the path names a format that [Save] writes.
func Check(path string) error {
	if !slices.Contains([]string{"svg", "png", "pdf"}, format(path)) {
		return fmt.Errorf("cannot draw %q: end its name in .svg, .png or .pdf", path)
	}
	return nil
}

func format(path string) string { return strings.ToLower(strings.TrimPrefix(filepath.Ext(path), ".")) }

// Save draws a panel for each result, with a row for each worker. All panels
// share one time axis, which ends at twice the shortest makespan at most.
func Save(path string, results []*replay.Result) error {
	shortest, longest := math.Inf(1), 0.0
	for _, r := range results {
		shortest, longest = min(shortest, r.Makespan()), max(longest, r.Makespan())
	}
	end := min(longest, 2*shortest)
	unit, unitName := Unit(end)

	panels := make([][]*plot.Plot, len(results))
	for i, r := range results {
		p := plot.New()
		late, weight := r.Missed()
		p.Title.Text = fmt.Sprintf("%s: %d of %d jobs late, weight %d; ends at %.4g %s", r.Policy, late, len(r.Finish), weight, r.Makespan()/unit, unitName)
		p.X.Max, p.X.Min = end/unit, 0
		p.Y.Min, p.Y.Max = -0.5, float64(len(r.Bars))-0.5
		p.Y.Label.Text = "worker"
		var ticks plot.ConstantTicks
		for w := 0; w < len(r.Bars); w += (len(r.Bars) + 7) / 8 {
			ticks = append(ticks, plot.Tick{Value: float64(w), Label: strconv.Itoa(w)})
		}
		p.Y.Tick.Marker = ticks
		p.Add(rows{r, end})
		panels[i] = []*plot.Plot{p}
	}
	panels[len(panels)-1][0].X.Label.Text = unitName + " (a shade for each job: blue ends on time, orange ends late, white is idle)"

	canvas, err := draw.NewFormattedCanvas(12*vg.Inch, vg.Length(len(results))*2.5*vg.Inch, format(path))
	if err != nil {
		return err
	}
	const pad = 3 * vg.Millimeter
	whole := draw.New(canvas)
	fill(whole, color.White, whole.Min.X, whole.Max.X, whole.Min.Y, whole.Max.Y)
	tiles := draw.Tiles{Rows: len(panels), Cols: 1, PadY: pad, PadTop: pad, PadBottom: pad, PadLeft: pad, PadRight: pad}
	for i, c := range plot.Align(panels, tiles, whole) {
		panels[i][0].Draw(c[0])
	}
	var image bytes.Buffer
	if _, err := canvas.WriteTo(&image); err != nil {
		return err
	}
	return os.WriteFile(path, image.Bytes(), 0o666)
}

// Unit returns a unit that suits a time, in seconds and by name.
func Unit(seconds float64) (float64, string) {
	switch {
	case seconds >= 4*86400:
		return 86400, "days"
	case seconds >= 2*3600:
		return 3600, "hours"
	}
	return 1, "seconds"
}

type rows struct {
	*replay.Result
	end float64
}

// Plot implements [plot.Plotter].
func (r rows) Plot(c draw.Canvas, p *plot.Plot) {
	_, y := p.Transforms(&c)
	x := func(column int) vg.Length { return c.X(float64(column) / columns) }
	for worker, bars := range r.Bars {
		jobs := sample(bars, r.end)
		for lo, hi := 0, 0; lo < columns; lo = hi {
			for hi < columns && jobs[hi] == jobs[lo] {
				hi++
			}
			if job := jobs[lo]; job >= 0 {
				fill(c, shade(job, r.Late(job)), x(lo), x(hi), y(float64(worker)-0.42), y(float64(worker)+0.42))
			}
		}
	}
}

// sample returns the job that runs in the middle of each column, or -1.
func sample(bars []replay.Bar, end float64) []int {
	jobs := make([]int, columns)
	for i := range jobs {
		t := (float64(i) + 0.5) / columns * end
		for len(bars) > 0 && bars[0].End <= t {
			bars = bars[1:]
		}
		if jobs[i] = -1; len(bars) > 0 && bars[0].Start <= t {
			jobs[i] = bars[0].Job
		}
	}
	return jobs
}

func shade(job int, late bool) color.Color {
	_, spread := math.Modf(float64(job) * math.Phi) // neighbours differ most
	if late {
		return palette.HSVA{H: 0.03 + 0.08*spread, S: 0.95 - 0.45*spread, V: 0.85 + 0.15*spread, A: 1}
	}
	return palette.HSVA{H: 0.62 - 0.08*spread, S: 0.85 - 0.45*spread, V: 0.55 + 0.4*spread, A: 1}
}

func fill(c draw.Canvas, shade color.Color, x0, x1, y0, y1 vg.Length) {
	c.FillPolygon(shade, []vg.Point{{X: x0, Y: y0}, {X: x1, Y: y0}, {X: x1, Y: y1}, {X: x0, Y: y1}})
}
