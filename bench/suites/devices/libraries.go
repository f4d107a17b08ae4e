package devices

import (
	"bytes"
	_ "embed"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
	"unsafe"

	"github.com/troika/troika/bench/internal/harness"
)

var (
	//go:embed c/files.h
	filesSource string
	//go:embed c/libraries.c
	librariesSource string
	//go:embed c/cub_passes.cu
	cubSource string

	cudaLibraries = &harness.Peer{File: "libraries.c", Source: filesSource + librariesSource, Flags: []string{"-ldl"}, Dynamic: true}
	cub           = &harness.Peer{File: "cub_passes.cu", Source: filesSource + cubSource, Needs: "nvcc and CUB"}
)

// library is one of NVIDIA's libraries, as the peer of a workload.
type library struct {
	name   string
	peer   *harness.Peer
	target float64
	agree  func(want, got []byte) bool // libraries add floats in an order of their own
}

var (
	cgLibrary        = library{"cuSPARSE and cuBLAS", cudaLibraries, 1, within[float64](1e-7)}
	matMulLibrary    = library{"cuBLAS", cudaLibraries, 0.8, within[float32](1e-4)}
	scanLibrary      = library{"CUB", cub, 0.8, bytes.Equal}
	histogramLibrary = library{"CUB", cub, 1, bytes.Equal}
)

// within allows each element to be off by a fraction of the largest.
func within[T float32 | float64](fraction float64) func(want, got []byte) bool {
	floats := func(raw []byte) []T {
		return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(raw))), len(raw)/int(unsafe.Sizeof(T(0))))
	}
	return func(want, got []byte) bool {
		if len(want) != len(got) {
			return false
		}
		var largest, gap float64
		theirs := floats(got)
		for i, x := range floats(want) {
			largest, gap = max(largest, math.Abs(float64(x))), max(gap, math.Abs(float64(x-theirs[i])))
		}
		return gap <= fraction*largest
	}
}

func (l library) compare(b *harness.B, t trial) error {
	const mostSteps = 100 // of milliseconds each
	t.steps = min(t.steps, mostSteps)
	dir, err := os.MkdirTemp(b.Shared(), "files-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	resultPath := filepath.Join(dir, "result")
	args := []any{t.work.Name, t.n, t.steps, resultPath}
	for i, input := range t.Inputs {
		path := filepath.Join(dir, strconv.Itoa(i))
		if err := os.WriteFile(path, input, 0o600); err != nil {
			return err
		}
		args = append(args, path)
	}

	// Compare runs Troika before any peer, so its result is there to read.
	peer := harness.Contender{Name: l.name, Run: func() (s harness.Sample, err error) {
		out, err := b.Output(l.peer, args...)
		if out = strings.TrimSpace(out); err != nil {
			return s, err
		} else if what, ok := strings.CutPrefix(out, "missing "); ok {
			return s, harness.NotMeasured("it needs %s", what)
		}
		seconds, err := strconv.ParseFloat(out, 64)
		if err != nil {
			return s, fmt.Errorf("%s printed no time: %w", l.peer.File, err)
		}
		want, err := t.Result()
		if err != nil {
			return s, err
		}
		got, err := os.ReadFile(resultPath)
		if err == nil && l.agree(want, got) {
			got = want
		}
		return harness.Sample{Elapsed: time.Duration(seconds * 1e9), Check: harness.Checksum(got)}, err
	}}
	c := t.comparison(l.target, t.contender(b.Context(), "Troika"), peer)
	c.Rounds = 3 // each is a process that starts CUDA
	return b.Compare(c)
}
