package halide

import (
	_ "embed"
	"fmt"
	"math"
	"runtime"
	"strings"
	"time"

	"golang.org/x/sys/cpu"

	"github.com/troika/troika/bench/internal/harness"
)

var (
	//go:embed c/halide.cc
	mainSource string
	//go:embed c/stencils.h
	stencilsSource string
	//go:embed c/pipelines.h
	pipelinesSource string
)

// debianArch names a processor as Debian's folders of libraries do.
var debianArch = map[string]string{"amd64": "x86_64", "arm64": "aarch64"}

// The program only describes pipelines, which Halide compiles as it runs, so it need not be optimised much.
var peer = &harness.Peer{
	File:   "halide.cc",
	Source: strings.NewReplacer(`#include "stencils.h"`, stencilsSource, `#include "pipelines.h"`, pipelinesSource).Replace(mainSource),
	Flags: []string{
		"-O1", "-fno-openmp", "-std=c++17", "-I/usr/include/halide14", "-lHalide14",
		fmt.Sprintf(`-DPLUGINS="/usr/lib/%s-linux-gnu/halide14"`, debianArch[runtime.GOARCH]),
	},
	Needs: "libhalide14-0-dev",
}

// tolerance is how far, relative to their size, Halide's elements may be from Troika's.
const tolerance = 2e-5

// rival is Halide on one case. Its first sample tries every schedule, and the others use the fastest.
type rival struct {
	b         *harness.B
	args      []any
	schedules []string
	want      *fingerprint
}

func (r *rival) sample() (harness.Sample, error) {
	best, fastest := "", math.Inf(1)
	for _, schedule := range r.schedules {
		seconds, err := r.time(schedule)
		if err != nil {
			return harness.Sample{}, err
		}
		if seconds < fastest {
			best, fastest = schedule, seconds
		}
	}
	r.schedules = []string{best}
	return harness.Sample{Elapsed: time.Duration(fastest * 1e9), Check: math.Float64bits(r.want.sum)}, nil
}

// time runs one schedule and checks its result. Where Troika has no AVX-512, Halide has none either.
func (r *rival) time(schedule string) (seconds float64, err error) {
	args := append([]any{}, r.args...)
	for setting := range strings.FieldsSeq(schedule) {
		args = append(args, setting)
	}
	if !cpu.X86.HasAVX512F {
		args = append(args, "avx2=1")
	}
	out, err := r.b.Output(peer, args...)
	if err != nil {
		return 0, err
	}
	var sum float64
	if _, err := fmt.Sscan(out, &seconds, &sum); err != nil {
		return 0, fmt.Errorf("it printed %q, not a time and a sum: %w", out, err)
	}
	if agrees := math.Abs(sum-r.want.sum) <= tolerance*r.want.size; !agrees {
		return 0, fmt.Errorf("results differ: with %s the fingerprint is %v, and Troika's is %v", schedule, sum, r.want.sum)
	}
	return seconds, nil
}
