// Package turnaround measures the wait between an edit and a program, and what troikagen writes.
package turnaround

import (
	"bytes"
	_ "embed" // for the sources
	"fmt"
	"io/fs"
	"math"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/troika/troika/bench/internal/harness"
)

var (
	//go:embed testdata/ten.go
	tenKernels string
	//go:embed testdata/two.go
	twoKernels string
)

// Suite lists the cases.
var Suite = harness.Suite{Name: "turnaround", Cases: []harness.Case{
	{Name: "edit", Run: edit},
	{Name: "comment", Run: comment},
	{Name: "size", Run: size},
	{Name: "kernels", Run: growth(50, manyKernels)},
	{Name: "branches", Run: growth(800, branches("if a[i] > %d {\ns += a[i+%[1]d]\n}\n"))},
	{Name: "else-ifs", Run: growth(800, branches("if a[i] < %d {\ns = s*%[1]d + a[i]\n} else "))},
	{Name: "exits", Run: growth(800, branches("if s += a[i]; s < %d {\nout[i] = %[1]d\nreturn\n}\n"))},
}}

// built returns a module in which the ten kernels have been built.
func built(b *harness.B) (*module, error) {
	m, err := newModule(b)
	if err == nil {
		_, _, err = m.build(tenKernels)
	}
	return m, err
}

func edit(b *harness.B) error {
	m, err := built(b)
	if err != nil {
		return err
	}
	var times []float64
	kernels := strings.SplitAfter(tenKernels, "//troika:kernel")
	for i := 1; i < len(kernels); i += harness.Pick(b, 1, 4) {
		unseen := fmt.Sprintf("0.%d", time.Now().UnixMilli()%1e7+1) // by Go's build cache
		kernels[i] = strings.Replace(kernels[i], "0.25", unseen, 1)
		seconds, compiled, err := m.build(strings.Join(kernels, ""))
		if err != nil {
			return err
		} else if compiled == 0 {
			return fmt.Errorf("no C was compiled after an edit of kernel %d", i)
		}
		times = append(times, seconds)
	}
	b.Figure(harness.Figure{
		Value: slices.Max(times), Unit: "s", Target: harness.AtMost(3),
		Note: fmt.Sprintf("the slowest of the kernels; the median is %.1f s", harness.Median(times)),
	})
	return nil
}

func comment(b *harness.B) error {
	m, err := built(b)
	if err != nil {
		return err
	}
	seconds, compiled, err := m.build(strings.Replace(tenKernels, "\n\n", "\n\n// A comment.\n", 1))
	if err != nil {
		return err
	}
	b.Figure(harness.Figure{Value: float64(compiled), Unit: "C files", Target: harness.AtMost(0), Note: fmt.Sprintf("in %.1f s", seconds)})
	return nil
}

func size(b *harness.B) error {
	m, err := newModule(b)
	if err != nil {
		return err
	}
	if _, err := m.generate(twoKernels); err != nil {
		return err
	}
	var files, lines, total int
	tree := os.DirFS(m.dir)
	err = fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || name == "main.go" || strings.HasPrefix(name, "go.") {
			return err
		}
		text, err := fs.ReadFile(tree, name)
		files, lines, total = files+1, lines+bytes.Count(text, []byte("\n")), total+len(text)
		return err
	})
	b.Figure(harness.Figure{Name: "files", Value: float64(files), Unit: "files", Target: harness.AtMost(6)})
	b.Figure(harness.Figure{Name: "lines", Value: float64(lines), Unit: "lines", Target: harness.AtMost(600), Note: fmt.Sprintf("%d KB", total/1000)})
	return err
}

// growth returns a case that finds the power of n by which troikagen's time grows, from source(n) to source(4n).
func growth(n int, source func(n int) string) func(*harness.B) error {
	return func(b *harness.B) error {
		m, err := newModule(b)
		if err != nil {
			return err
		}
		best := [3]float64{math.Inf(1), math.Inf(1), math.Inf(1)}
		for range harness.Pick(b, 3, 1) {
			for i, size := range []int{1, n, 4 * n} {
				seconds, err := m.generate(source(size))
				if err != nil {
					return err
				}
				best[i] = min(best[i], seconds)
			}
		}
		b.Figure(harness.Figure{
			Value: math.Log(best[2]/best[1]) / math.Log(4), Unit: "power", Target: harness.AtMost(1.1),
			Note: fmt.Sprintf("%.2f s for 1, %.2f s for %d, %.2f s for %d", best[0], best[1], n, best[2], 4*n),
		})
		return nil
	}
}

// manyKernels repeats the ten kernels under other names.
func manyKernels(n int) string {
	pieces := strings.Split(tenKernels[:strings.Index(tenKernels, "func main")], "//troika:kernel")
	source := pieces[0]
	for i := range n {
		source += "//troika:kernel" + strings.Replace(pieces[1+i%10], "func ", fmt.Sprintf("func k%d", i), 1)
	}
	return source
}

// branches returns the source of a kernel with n statements in the given format.
func branches(format string) func(n int) string {
	return func(n int) string {
		var body strings.Builder
		for i := range n {
			fmt.Fprintf(&body, format, i)
		}
		return "package main\n\n//troika:kernel\nfunc pick(i int, out, a []float64) {\ns := a[i]\n" + body.String() + "{\ns++\n}\nout[i] = s\n}\n"
	}
}
