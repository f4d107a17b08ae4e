// Package ctools measures the unity merge and the compiler-flag search.
package ctools

import (
	"cmp"
	"context"
	"embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"text/template"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/troika/troika/bench/internal/harness"
	"github.com/troika/troika/internal/ctools/cflags"
	"github.com/troika/troika/internal/ctools/proc"
	"github.com/troika/troika/internal/ctools/unity"
)

// Suite holds the cases.
var Suite = harness.Suite{Name: "ctools", Cases: []harness.Case{
	{Name: "unity", Run: inScratch(merging)},
	{Name: "flags", Run: inScratch(searching)},
}}

//go:embed c
var files embed.FS

func compiler() string { return cmp.Or(os.Getenv("CC"), "cc") }

func inScratch(run func(b *harness.B, dir string) error) func(*harness.B) error {
	return func(b *harness.B) error {
		if _, err := exec.LookPath(compiler()); err != nil {
			return harness.NotMeasured("no C compiler: %v", err)
		}
		dir, err := os.MkdirTemp("", "troika-ctools-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		return run(b, dir)
	}
}

func source(dir, name string, text []byte) (unity.Source, error) {
	return unity.Source{Path: name, Dir: dir, Compiler: []string{compiler()}}, os.WriteFile(filepath.Join(dir, name), text, 0o600)
}

// generate writes a program of at least so many lines, in files of about 1,000 whose private names all clash.
func generate(dir string, lines int) ([]unity.Source, error) {
	module, err := template.New("module.c.tmpl").Funcs(template.FuncMap{"add": func(a, b int) int { return a + b }}).ParseFS(files, "c/module.c.tmpl")
	if err != nil {
		return nil, err
	}
	var sources []unity.Source
	for id := 0; lines > 0; id++ {
		var text strings.Builder
		if err := module.Execute(&text, map[string]any{"ID": id, "Last": lines <= 1000, "Stages": 50}); err != nil {
			return nil, err
		}
		s, err := source(dir, fmt.Sprintf("module%d.c", id), []byte(text.String()))
		if err != nil {
			return nil, err
		}
		sources, lines = append(sources, s), lines-1000
	}
	return sources, nil
}

// A build is what compiling a program cost, and what the program then printed.
type build struct {
	wall, cpu time.Duration
	output    string
}

func compile(ctx context.Context, sources []unity.Source, level string, jobs int) (build, error) {
	var cpu atomic.Int64
	link := []string{compiler(), "-o", "program"}
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(jobs)
	start := time.Now()
	for _, s := range sources {
		link = append(link, s.Path+".o")
		group.Go(func() error {
			cmd := proc.Command(groupCtx, s.Command(level, "-c", "-o", s.Path+".o")...)
			cmd.Dir, cmd.Stderr = s.Dir, os.Stderr
			if err := proc.Run(cmd); err != nil {
				return err
			}
			cpu.Add(int64(cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()))
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return build{}, err
	}
	wall, tool := time.Since(start), proc.Tool{Dir: sources[0].Dir}
	if _, err := tool.Output(ctx, link...); err != nil {
		return build{}, err
	}
	output, err := tool.Output(ctx, filepath.Join(tool.Dir, "program"))
	return build{wall, time.Duration(cpu.Load()), string(output)}, err
}

func merging(b *harness.B, dir string) error {
	lines := harness.Pick(b, 100_000, 4_000)
	sources, err := generate(dir, lines)
	if err != nil {
		return err
	}
	start := time.Now()
	result, err := unity.Merge(b.Context(), sources)
	if err != nil {
		return err
	}
	mergeTime := time.Since(start)
	if len(result.Separate) > 0 {
		return fmt.Errorf("%s was not merged: %s", result.Separate[0].Path, result.Separate[0].Reason)
	}
	all, err := source(dir, "all.c", result.Text)
	if err != nil {
		return err
	}
	for _, level := range []string{"-O0", "-O2"} {
		apart, err := compile(b.Context(), sources, level, b.Threads())
		if err != nil {
			return err
		}
		together, err := compile(b.Context(), []unity.Source{all}, level, 1)
		if err != nil {
			return err
		}
		if apart.output != together.output {
			return fmt.Errorf("at %s the merged program prints %q and not %q", level, together.output, apart.output)
		}
		b.Figure(harness.Figure{Name: "merge over compile " + level, Value: mergeTime.Seconds() / apart.wall.Seconds(), Unit: "×",
			Target: harness.AtMost(1), Note: fmt.Sprintf("%d lines: %.1f s to merge, %.1f s to compile", lines, mergeTime.Seconds(), apart.wall.Seconds())})
		b.Figure(harness.Figure{Name: "compile time change " + level, Value: 100 * (together.cpu.Seconds()/apart.cpu.Seconds() - 1), Unit: "%",
			Note: fmt.Sprintf("CPU time: %.1f s merged, %.1f s apart", together.cpu.Seconds(), apart.cpu.Seconds())})
	}
	return nil
}

func searching(b *harness.B, dir string) error {
	o := cflags.Options{Run: []string{"{}"}, Budget: harness.Pick(b, 200, 8), Seed: 1}
	for _, name := range []string{"picture.c", "pixels.c"} {
		text, err := files.ReadFile("c/" + name)
		if err != nil {
			return err
		}
		s, err := source(dir, name, text)
		if err != nil {
			return err
		}
		o.Sources = append(o.Sources, s)
	}
	result, err := cflags.Tune(b.Context(), o)
	if err != nil {
		return err
	}
	for i, target := range []float64{1.2, 1} {
		baseline := result.Baselines[i]
		if baseline.Problem != "" {
			return fmt.Errorf("%s: %s", baseline.Name, baseline.Problem)
		}
		b.Figure(harness.Figure{Name: "speedup over " + baseline.Name, Value: baseline.Speedup, Unit: "×", Target: harness.AtLeast(target),
			Note: fmt.Sprintf("± %.3f, after %d evaluations", baseline.Margin, result.Evaluations)})
	}
	return nil
}
