package cflags

import (
	"context"
	"fmt"
	"maps"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/troika/troika/internal/ctools/proc"
)

// A compiler is gcc or clang, asked about itself.
type compiler struct {
	argv  []string
	clang bool
	tool  proc.Tool
}

func (c *compiler) ask(ctx context.Context, args ...string) (string, error) {
	out, err := c.tool.Output(ctx, slices.Concat(c.argv, args)...)
	return string(out), err
}

// macros returns the predefined macros under some flags.
func (c *compiler) macros(ctx context.Context, flags ...string) (string, error) {
	return c.ask(ctx, append(flags, "-Werror", "-dM", "-E", "-x", "c", os.DevNull)...)
}

func (c *compiler) identify(ctx context.Context) error {
	macros, err := c.macros(ctx)
	if err != nil {
		return err
	}
	if c.clang = strings.Contains(macros, "__clang__"); !c.clang && !strings.Contains(macros, "__GNUC__") {
		return fmt.Errorf("%s is neither gcc nor clang: name one of them with -cc", c.argv[0])
	}
	return nil
}

// profdata returns the tool that indexes clang's profiles, or "" if it is not installed.
func (c *compiler) profdata(ctx context.Context) string {
	out, _ := c.ask(ctx, "-print-prog-name=llvm-profdata") // on failure the lookup fails too
	path, _ := exec.LookPath(filepath.Clean(strings.TrimSpace(out)))
	return path
}

// knobs returns what can be searched, the major knobs first, in the order in which to try them.
func (c *compiler) knobs(ctx context.Context, o Options, fixed []string) ([]knob, error) {
	var knobs []knob
	if !o.NoProfile && (!c.clang || c.profdata(ctx) != "") {
		knobs = append(knobs, knob{name: profiled, values: []string{"on"}})
	}
	if !o.NoUnity && len(o.Sources) > 1 {
		knobs = append(knobs, knob{name: merged, values: []string{"on"}})
	}
	listed := c.gccKnobs
	if c.clang {
		listed = c.clangKnobs
	}
	minor, err := listed(ctx)
	if err != nil {
		return nil, fmt.Errorf("reading the compiler's list of flags: %w", err)
	}
	// Which of these exist depends on the target, so the compiler is asked about each.
	for _, k := range []knob{
		{name: fastMath, values: []string{"-ffast-math", "-fno-math-errno"}},
		{name: "mprefer-vector-width", values: strings.Fields("-mprefer-vector-width=512 -mprefer-vector-width=256 -mprefer-vector-width=128")},
		{name: "unroll-loops", values: []string{"-funroll-loops", "-fno-unroll-loops"}},
		{name: level, values: []string{"-O3", "-Os", "-O1"}},
		{name: arch, values: []string{"-march=native"}},
		{name: lto, values: []string{"-flto"}},
		{name: contract, values: []string{"-ffp-contract=off"}},
		{name: "mtune", values: []string{"-mtune=generic", "-mtune=native", "-mtune=icelake-server", "-mtune=znver2"}, weight: 25},
		{name: "mno-avx512f", values: []string{"-mno-avx512f"}, weight: 8},
	} {
		if k.name == fastMath && !o.FastMath || (k.name == arch || k.name == "mtune") && o.Portable {
			continue
		}
		k.values = slices.DeleteFunc(k.values, func(flag string) bool {
			_, err := c.macros(ctx, flag)
			return err != nil
		})
		knobs = append(knobs, k)
		minor = slices.DeleteFunc(minor, func(m knob) bool { return m.name == k.name })
	}
	return slices.DeleteFunc(append(knobs, minor...), func(k knob) bool {
		return len(k.values) == 0 || slices.ContainsFunc(fixed, func(flag string) bool { return stem(flag) == k.name })
	}), ctx.Err()
}

// gccKnobs reads gcc's flags with their settings at several levels, and offers every change from any of those.
func (c *compiler) gccKnobs(ctx context.Context) ([]knob, error) {
	var knobs []knob
	for _, args := range []string{"--help=optimizers -O2", "--help=optimizers -O3 -fprofile-use", "--help=params -O3"} {
		out, err := c.ask(ctx, strings.Fields("-Q "+args)...)
		if err != nil {
			return nil, err
		}
		for line := range strings.Lines(out) {
			k := gccKnob(line)
			if i := slices.IndexFunc(knobs, func(old knob) bool { return old.name == k.name }); i >= 0 {
				knobs[i].values = slices.Compact(slices.Sorted(slices.Values(append(knobs[i].values, k.values...))))
			} else if len(k.values) > 0 {
				knobs = append(knobs, k)
			}
		}
	}
	return knobs, nil
}

// gccKnob reads a line of gcc -Q --help, such as
//
//	-ftree-pre                       [enabled]
//	-fira-region=[one|all|mixed]     one
//	--param=align-threshold=<1,65536> 100
//
// It returns no values for a line that offers nothing.
func gccKnob(line string) knob {
	fields := strings.Fields(line)
	if len(fields) != 2 {
		return knob{}
	}
	flag, setting := fields[0], fields[1]
	k := knob{name: stem(flag)}
	cut := strings.LastIndex(flag, "=") + 1
	prefix, domain := flag[:cut], flag[cut:]
	var values []string
	switch {
	case strings.HasPrefix(flag, "--param=") && !containsAny(k.name, idleParameters):
		k.weight = priorWeight(k.name, 0.3)
	case strings.HasPrefix(flag, "-f") && !containsAny(k.name, changesMeaning):
		k.weight = priorWeight(k.name, 1)
	default:
		return knob{}
	}
	switch {
	case prefix == "" && setting == "[enabled]":
		values = []string{"-fno-" + k.name}
	case prefix == "" && setting == "[disabled]":
		values = []string{"-f" + k.name}
	case prefix == "":
	case strings.HasPrefix(domain, "["):
		values = strings.Split(strings.Trim(domain, "[]"), "|")
	case strings.HasPrefix(flag, "-falign-"):
		values = []string{"32", "64"}
	default:
		values = around(setting, domain)
	}
	for _, v := range values {
		k.values = append(k.values, prefix+v)
	}
	return k
}

// around returns values on both sides of a numeric setting, within a range such as <1,100> if there is one.
func around(setting, bounds string) []string {
	n, err := strconv.Atoi(setting)
	if err != nil {
		return nil
	}
	lo, hi := 0, math.MaxInt32
	_, _ = fmt.Sscanf(bounds, "<%d,%d>", &lo, &hi) // most have no bounds
	var values []string
	for _, v := range []int{n / 4, n / 2, max(1, 2*n), max(4, 4*n), max(256, 16*n)} {
		if v = min(max(v, lo), hi); v != n {
			values = append(values, strconv.Itoa(v))
		}
	}
	return slices.Compact(values)
}

// clangKnobs returns the flags that are known to be sound and that this clang lists.
func (c *compiler) clangKnobs(ctx context.Context) ([]knob, error) {
	driver, err := c.ask(ctx, "--autocomplete=-f")
	if err != nil {
		return nil, err
	}
	passes, err := c.ask(ctx, "-mllvm", "--help-list-hidden", "-fsyntax-only", "-x", "c", os.DevNull)
	if err != nil {
		return nil, err
	}
	var knobs []knob
	listed := strings.Fields(driver)
	for _, name := range clangSwitches {
		values := slices.DeleteFunc([]string{"-f" + name, "-fno-" + name}, func(f string) bool { return !slices.Contains(listed, f) })
		knobs = append(knobs, knob{name, values, priorWeight(name, 4)})
	}
	for _, name := range slices.Sorted(maps.Keys(llvmValues)) {
		if containsAny(passes, []string{"-" + name + "=", "-" + name + " "}) {
			k := knob{name: name, weight: priorWeight(name, 4)}
			for v := range strings.FieldsSeq(llvmValues[name]) {
				k.values = append(k.values, "-mllvm -"+name+"="+v)
			}
			knobs = append(knobs, k)
		}
	}
	return knobs, nil
}
