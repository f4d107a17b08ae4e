package main

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"
	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/troika/troika/internal/ctools/cflags"
	"github.com/troika/troika/internal/ctools/unity"
)

// A searchMeter shows a bar on a terminal, and elsewhere a line for each gain and each tenth of the budget.
type searchMeter struct {
	w       io.Writer
	budget  int
	bar     *progressbar.ProgressBar
	speedup float64
}

func (m *searchMeter) show(p cflags.Progress) {
	if m.speedup == 0 {
		if p.Evaluations > 0 {
			fmt.Fprintf(m.w, "Resuming after %d stored evaluations.\n", p.Evaluations)
		}
		if file, ok := m.w.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
			m.bar = progressbar.NewOptions(m.budget, progressbar.OptionSetWriter(m.w), progressbar.OptionShowCount())
		}
	}
	state := fmt.Sprintf("best so far about %.2f× -O2", p.Speedup)
	if m.bar != nil {
		m.bar.Describe(state)
		_ = m.bar.Set(min(p.Evaluations, m.budget)) // only a display
	} else if p.Speedup != m.speedup || p.Evaluations%max(1, m.budget/10) == 0 {
		fmt.Fprintf(m.w, "%d/%d: %s\n", p.Evaluations, m.budget, state)
	}
	m.speedup = p.Speedup
}

func (m *searchMeter) close() {
	if m.bar != nil {
		fmt.Fprintln(m.w)
	}
}

func reportSearch(w io.Writer, r *cflags.Result) {
	fmt.Fprintf(w, "Evaluated %d builds; %d repeated an earlier binary", r.Evaluations, r.Repeats)
	for _, fault := range slices.Sorted(maps.Keys(r.Faults)) {
		fmt.Fprintf(w, "; %d failed: %s", r.Faults[fault], fault)
	}
	rounded := func(seconds float64) time.Duration {
		return time.Duration(seconds * float64(time.Second)).Round(10 * time.Microsecond)
	}
	fmt.Fprintf(w, ".\nTimed again, in %d interleaved rounds of %s time:\n  %-24s %10v\n", r.Rounds, r.Clock, "chosen", rounded(r.Seconds))
	for _, b := range r.Baselines {
		if b.Problem != "" {
			fmt.Fprintf(w, "  %-24s %s\n", b.Name, b.Problem)
		} else {
			fmt.Fprintf(w, "  %-24s %10v  speedup %.3f× ± %.3f\n", b.Name, rounded(b.Seconds), b.Speedup, b.Margin)
		}
	}
	if !r.Gained {
		fmt.Fprintln(w, "No real gain: nothing was faster than -O2 by more than the noise, so -O2 stays.")
	} else if !r.Minimal {
		fmt.Fprintln(w, "The budget ended before every flag was put to the test, so some may be idle.")
	}
	fmt.Fprintf(w, "CFLAGS=%q\n", strings.Join(r.Flags, " "))
}

// reportRecipe prints the steps that CFLAGS alone does not give.
func reportRecipe(w io.Writer, r *cflags.Result, o cflags.Options, database, out string) {
	if !r.Unity && !r.Profiled {
		return
	}
	if database != "" {
		if r.Unity {
			fmt.Fprintf(w, "It also needs the files merged: troika unity -o all.c -p %s -- $CFLAGS\n", shellquote.Join(database))
		}
		if r.Profiled {
			fmt.Fprintln(w, "It also needs a profile: build with -fprofile-generate, run, and build again with -fprofile-use.")
		}
		return
	}
	if out = cmp.Or(out, "best"); !filepath.IsAbs(out) {
		out = "./" + filepath.Clean(out)
	}
	flags, compiler := cflags.WithoutLevel(o.Sources[0].Flags), shellquote.Join(o.Sources[0].Compiler...)
	step := func(start string, words ...[]string) {
		fmt.Fprintln(w, strings.TrimRight("  "+start+" "+shellquote.Join(slices.Concat(words...)...), " "))
	}
	fmt.Fprintln(w, "The gain also needs these steps:")
	files, compile := paths(o.Sources), flags.Compile
	if r.Unity {
		step("troika unity -cc "+shellquote.Join(compiler, "-o", out+".unity.c")+" "+shellquote.Join(files...)+" -- $CFLAGS", flags.Compile)
		// The merged text is preprocessed already, so -D or -include would act on it a second time.
		files, compile = []string{out + ".unity.c"}, flags.Code
	}
	build := func(more ...string) {
		objects := make([]string, len(r.Separate))
		for i, path := range paths(r.Separate) {
			objects[i] = fmt.Sprintf("%s.%d.o", out, i+1)
			step(compiler+" $CFLAGS", more, flags.Compile, []string{"-c", "-o", objects[i], path})
		}
		step(compiler+" $CFLAGS", more, compile, []string{"-Wno-error", "-o", out}, files, objects, flags.Link)
	}
	if !r.Profiled {
		build()
		return
	}
	generate, use := []string{"-fprofile-generate"}, []string{"-fprofile-use", "-fprofile-correction"}
	if r.Profdata != "" {
		generate, use = []string{"-fprofile-generate=" + out + ".raw"}, []string{"-fprofile-use=" + out + ".profdata"}
	}
	build(generate...)
	run := slices.Clone(o.Run)
	for i := range run {
		run[i] = strings.ReplaceAll(run[i], "{}", out)
	}
	if o.Stdin != "" {
		step(shellquote.Join(run...)+" <", []string{o.Stdin})
	} else {
		step(shellquote.Join(run...))
	}
	if r.Profdata != "" {
		step(shellquote.Join(r.Profdata, "merge", "-o", out+".profdata", out+".raw"))
	}
	build(use...)
}

func paths(sources []unity.Source) []string {
	var list []string
	for _, s := range sources {
		argv := s.Command()
		list = append(list, argv[len(argv)-1])
	}
	return list
}
