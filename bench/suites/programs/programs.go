// Package programs times the examples that go beyond stencils against OpenMP C
// and plain Go, package kernels against gonum and OpenBLAS, and one runtime that
// serves many goroutines.
package programs

import (
	"context"
	"embed"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"os"
	"time"

	"github.com/troika/troika/bench/internal/harness"
	"github.com/troika/troika/bench/internal/rig"
	"github.com/troika/troika/hybrid"
)

//go:embed c
var sources embed.FS

// twin returns the peer in the named file, after the code that all share.
func twin(name string) *harness.Peer {
	shared, _ := sources.ReadFile("c/input.h")
	own, _ := sources.ReadFile("c/" + name + ".c")
	return &harness.Peer{File: name + ".c", Source: string(shared) + string(own)}
}

// size is a program's n and its number of steps.
type size struct{ n, steps int }

// program is one example.
type program struct {
	name        string
	open        func(ctx context.Context, rt *hybrid.Runtime, n int) (*instance, error)
	full, quick size
	unit        string // of its cells, in 1e9 a second
	arithmetic  bool   // arithmetic bounds it, not memory
}

// instance is a program at one size.
type instance struct {
	solver
	check  func() (uint64, error)
	inputs []any // the arrays that the twin reads, in order

	target float64       // for the ratio to the twin, if above 1
	rival  *harness.Peer // a second twin, if any, that is arranged by hand as the kernel is

	// plain makes the starting state for plain Go. The first of its results is
	// then timed, and the second digests the outcome.
	plain func(threads int) (step func(), check func() uint64)
}

type solver interface {
	Reset(ctx context.Context) error
	Advance(ctx context.Context, steps int) error
	Cells() int
}

var programs = []program{
	{"cg", openCG, size{100, 40}, size{64, 20}, "Grow/s", false},
	{"lbm", openLBM, size{2000, 48}, size{1000, 24}, "Gcell/s", false},
	{"nbody", openNBody, size{16384, 4}, size{4096, 8}, "Gpair/s", true},
	{"options", openOptions, size{1 << 18, 16}, size{1 << 16, 8}, "Gprice/s", true},
	{"blur", openBlur, size{6000, 16}, size{3000, 16}, "Gpixel/s", false},
	{"kmeans", openKMeans, size{1 << 20, 20}, size{1 << 18, 10}, "Gpoint/s", true},
	{"multigrid", openMultigrid, size{4097, 5}, size{2049, 4}, "Gcell/s", false},
	{"atoms", openAtoms, size{20, 100}, size{20, 20}, "Gatom/s", true},
}

// Suite holds a case for each program, their mean, and the other cases.
var Suite = suite()

func suite() harness.Suite {
	s := harness.Suite{Name: "programs"}
	for _, p := range programs {
		peer := twin(p.name)
		s.Peers = append(s.Peers, peer)
		s.Cases = append(s.Cases, rig.OnCPU(p.name, func(b *harness.B, rt *hybrid.Runtime) error {
			return p.compare(b, rt, peer, harness.Pick(b, p.full, p.quick), harness.Pick(b, 4*time.Second, time.Second))
		}))
	}
	s.Peers = append(s.Peers, openBLAS, atomsInTeams)
	s.Cases = append(s.Cases, harness.Case{Name: "mean", Run: mean},
		rig.OnCPU("cg-rows", func(b *harness.B, rt *hybrid.Runtime) error {
			cg := programs[0]
			cg.open = openCGByRows
			return cg.compare(b, rt, s.Peers[0], harness.Pick(b, cg.full, cg.quick), harness.Pick(b, 4*time.Second, time.Second))
		}),
		rig.OnCPU("matmul", func(b *harness.B, rt *hybrid.Runtime) error { return matMul(b, rt, harness.Pick(b, 2048, 1024)) }),
		rig.OnCPU("scan", func(b *harness.B, rt *hybrid.Runtime) error { return scan(b, rt, harness.Pick(b, 1<<25, 1<<23)) }),
		rig.OnCPU("histogram", func(b *harness.B, rt *hybrid.Runtime) error {
			n := harness.Pick(b, 1<<25, 1<<23)
			return errors.Join(histogram(b, rt, n, 256), histogram(b, rt, n, 1<<20))
		}),
		rig.OnCPU("thin", func(b *harness.B, rt *hybrid.Runtime) error { return thinProducts(b, rt, harness.Pick(b, 2000, 1000)) }),
		rig.OnCPU("filter", func(b *harness.B, rt *hybrid.Runtime) error { return filter(b, rt, 1<<22) }),
		rig.OnCPU("groupby", func(b *harness.B, rt *hybrid.Runtime) error { return groupBy(b, rt, 1<<20, 1000) }),
		rig.OnCPU("scan-int32", func(b *harness.B, rt *hybrid.Runtime) error { return scanInt32(b, rt, 1<<22) }),
		rig.OnCPU("histogram-bytes", func(b *harness.B, rt *hybrid.Runtime) error { return byteHistogram(b, rt, 1<<22) }),
		rig.OnCPU("server", func(b *harness.B, rt *hybrid.Runtime) error { return server(b, rt, harness.Pick(b, 16, 4)) }))
	return s
}

func (p program) compare(b *harness.B, rt *hybrid.Runtime, peer *harness.Peer, s size, warm time.Duration) error {
	ctx := b.Context()
	in, err := p.open(ctx, rt, s.n)
	if err != nil {
		return err
	}
	file, err := writeInputs(in.inputs...)
	defer os.Remove(file)
	if err != nil {
		return err
	}
	plain := harness.Contender{Name: "plain Go", Once: !p.arithmetic, Run: func() (harness.Sample, error) {
		if rig.Fuses() {
			return harness.Sample{}, harness.NotMeasured("this build of Go fuses multiply-adds, so its bits differ")
		}
		step, check := in.plain(b.Threads())
		start := time.Now()
		for range s.steps {
			step()
		}
		return harness.Sample{Elapsed: time.Since(start), Check: check()}, nil
	}}
	peers := []harness.Contender{b.Peer("OpenMP C", peer, file, s.n, s.steps), plain}
	if in.rival != nil {
		peers = append(peers, b.Peer(rivalName, in.rival, file, s.n, s.steps))
	}
	err = b.Compare(harness.Comparison{
		Work: float64(in.Cells()) * float64(s.steps) / 1e9, Unit: p.unit, Target: harness.AtLeast(max(in.target, 1)), Warm: warm, Plot: true,
		Troika: harness.Timed("Troika", func() error { return in.Reset(ctx) }, func() error { return in.Advance(ctx, s.steps) }, in.check),
		Peers:  peers,
		Note:   fmt.Sprint("n = ", s.n),
	})
	if p.arithmetic {
		ratioTo(b, plain.Name, "over-go", harness.AtLeast(5))
	}
	return err
}

const rivalName = "rearranged C"

// writeInputs puts arrays in a temporary file for a twin, and returns its name.
func writeInputs(arrays ...any) (string, error) {
	file, err := os.CreateTemp("", "troika-bench-")
	if err != nil {
		return "", err
	}
	for _, a := range arrays {
		err = errors.Join(err, binary.Write(file, binary.LittleEndian, int64(binary.Size(a))), binary.Write(file, binary.LittleEndian, a))
	}
	return file.Name(), errors.Join(err, file.Sync(), file.Close()) // so that no writing goes on during a timing
}

// ratioTo gives a row of its own to a peer of the last comparison, if it ran.
func ratioTo(b *harness.B, peer, name string, target harness.Target) {
	row, _ := b.Last()
	for _, c := range row.Contenders {
		if c.Name == peer {
			b.Figure(harness.Figure{Name: name, Value: c.Ratio, Unit: "× " + peer, Target: target})
		}
	}
}

func mean(b *harness.B) error {
	var cases []harness.Case
	for _, p := range programs {
		cases = append(cases, harness.Case{Name: p.name})
	}
	return b.Mean("programs", cases, harness.Figure{Unit: "× OpenMP C", Target: harness.AtLeast(1.5)})
}

// fingerprint digests results to about seven digits. It is for programs with
// long sums, which a peer is free to add in whatever order is fastest.
func fingerprint(values ...float64) uint64 {
	sum := 0.0
	for i, v := range values {
		sum += math.Abs(v) * rig.Noise(0, i)
	}
	return harness.Checksum([]float32{float32(sum)})
}
