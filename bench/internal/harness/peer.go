package harness

import (
	"bytes"
	"context"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/cpu"
)

//go:embed c/peer.h
var peerHeader string

// Peer is a C or C++ program to compare with. It may include "peer.h", and
// ends with peer_report. It is compiled with -O3 -march=native -fopenmp and
// with Troika's arithmetic, which fuses no multiply-adds.
type Peer struct {
	File     string   // a name unique among peers, ending in .c, .cc or, for nvcc, .cu
	Source   string   // the file's text
	Flags    []string // more flags, libraries included
	Packages []string // pkg-config packages to compile and link with

	// Needs names what must be installed, such as "libhwy-dev". If it is set,
	// a failed build makes the peer not measured, and otherwise an error.
	Needs string
	// Dynamic says that it loads libraries as it runs, so it cannot be linked statically.
	Dynamic bool
}

// Peer returns a contender that runs p with the given arguments, in a new
// process for each sample. The program does its own warming up.
func (b *B) Peer(name string, p *Peer, args ...any) Contender {
	return Contender{Name: name, Run: func() (Sample, error) {
		out, err := b.Output(p, args...)
		if err != nil {
			return Sample{}, err
		}
		var s Sample
		var seconds float64
		if _, err := fmt.Sscanf(out, "%g %x", &seconds, &s.Check); err != nil {
			return s, fmt.Errorf("%s printed %q, not a time and a checksum: %w", p.File, out, err)
		}
		s.Elapsed = time.Duration(seconds * 1e9)
		return s, nil
	}}
}

// Output runs p once and returns what it printed.
func (b *B) Output(p *Peer, args ...any) (string, error) {
	path, err := b.session.program(b.ctx, p)
	if err != nil {
		return "", err
	}
	cmd := exec.CommandContext(b.ctx, path)
	for _, arg := range args {
		cmd.Args = append(cmd.Args, fmt.Sprint(arg))
	}
	// The user's own OpenMP settings come later, and so win.
	cmd.Env = append([]string{fmt.Sprint("OMP_NUM_THREADS=", b.Threads()), "OMP_PROC_BIND=spread"}, os.Environ()...)
	return output(cmd)
}

func output(cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", filepath.Base(cmd.Path), err, bytes.TrimSpace(stderr.Bytes()))
	}
	return string(out), nil
}

func (p *Peer) compiler() string {
	switch filepath.Ext(p.File) {
	case ".c":
		return "gcc"
	case ".cu":
		return "nvcc"
	}
	return "g++"
}

func (p *Peer) path(dir, arch string) string {
	return filepath.Join(dir, strings.TrimSuffix(p.File, filepath.Ext(p.File))+"."+arch)
}

// build compiles p for arch into dir, which also receives the sources.
func (p *Peer) build(ctx context.Context, dir, arch string, extra ...string) (err error) {
	defer func() {
		if err != nil && p.Needs != "" && ctx.Err() == nil {
			err = NotMeasured("%s did not build; it needs %s", p.File, p.Needs)
		}
	}()
	for name, text := range map[string]string{"peer.h": peerHeader, p.File: p.Source} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			return err
		}
	}
	args := []string{"-O3", "-march=" + arch, "-fopenmp", "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math"}
	if runtime.GOARCH == "amd64" {
		args = append(args, "-mprefer-vector-width=512") // gcc otherwise stops at 256 bits on many CPUs
	}
	if p.compiler() == "nvcc" {
		args = []string{"-O3", "-std=c++17", "-arch=" + arch}
	}
	args = slices.Concat(args, []string{"-o", p.path(dir, arch), filepath.Join(dir, p.File)}, extra, p.Flags, []string{"-lm"})
	if len(p.Packages) > 0 {
		flags, err := output(exec.CommandContext(ctx, "pkg-config", append([]string{"--cflags", "--libs"}, p.Packages...)...))
		if err != nil {
			return err
		}
		args = append(args, strings.Fields(flags)...)
	}
	_, err = output(exec.CommandContext(ctx, p.compiler(), args...))
	return err
}

// program returns the path of p's executable: built for this machine if there
// is a compiler, and otherwise taken from the folder "peers" beside the benchmark.
// nvcc takes minutes, so for it that folder comes first.
func (s *session) program(ctx context.Context, p *Peer) (string, error) {
	if path, ok := s.built[p]; ok {
		return path, nil
	}
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	prebuilt := filepath.Join(filepath.Dir(self), "peers")
	if _, err := os.Stat(p.path(prebuilt, bundleGPU)); err == nil {
		return p.path(prebuilt, bundleGPU), nil
	}
	if _, err := exec.LookPath(p.compiler()); err == nil {
		if err := p.build(ctx, s.dir, "native"); err != nil {
			return "", err
		}
		s.built[p] = p.path(s.dir, "native")
		return s.built[p], nil
	}
	for _, arch := range bundleArchs() {
		path := p.path(prebuilt, arch.name)
		if _, err := os.Stat(path); err == nil && arch.runs {
			s.report.Machine.Compiler = "peers prebuilt for " + arch.name
			return path, nil
		}
	}
	return "", NotMeasured("%s is not installed", p.compiler())
}

// CUDA peers are prebuilt for an H100. Other GPUs compile their PTX as they start.
const bundleGPU, olderGPUs = "sm_90", "-gencode=arch=compute_75,code=compute_75"

type arch struct {
	name string // for -march
	runs bool   // on this CPU
}

// bundleArchs lists what peers are prebuilt for, best first.
func bundleArchs() []arch {
	if runtime.GOARCH == "arm64" {
		return []arch{{"armv8-a", true}}
	}
	x := &cpu.X86
	return []arch{
		{"x86-64-v4", x.HasAVX512F && x.HasAVX512BW && x.HasAVX512CD && x.HasAVX512DQ && x.HasAVX512VL},
		{"x86-64-v3", x.HasAVX2 && x.HasFMA && x.HasBMI2},
	}
}

// BuildPeers builds executables of the suites' peers in dir, for hosts with no
// compiler. Peers that need further libraries are left out, as are CUDA's if
// there is no nvcc.
func BuildPeers(ctx context.Context, dir string, suites []Suite) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	peers := []*Peer{ceilingsPeer}
	for _, suite := range suites {
		for _, p := range suite.Peers {
			if !slices.Contains(peers, p) {
				peers = append(peers, p)
			}
		}
	}
	for _, p := range peers {
		if err := p.prebuild(ctx, dir); err != nil {
			return err
		}
	}
	return nil
}

func (p *Peer) prebuild(ctx context.Context, dir string) error {
	if _, err := exec.LookPath(p.compiler()); err == nil && p.compiler() == "nvcc" {
		return p.build(ctx, dir, bundleGPU, olderGPUs)
	}
	if p.Needs != "" {
		return nil
	}
	flags := []string{"-s", "-static"}
	if p.Dynamic {
		flags = []string{"-s", "-fno-openmp"} // the host may lack its library
	}
	for _, arch := range bundleArchs() {
		if err := p.build(ctx, dir, arch.name, flags...); err != nil {
			return err
		}
	}
	return nil
}
