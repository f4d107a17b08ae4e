// Package sorting measures the sorts and searches of package kernels.
package sorting

import (
	"cmp"
	"embed"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync"
	"unsafe"

	"github.com/troika/troika/bench/internal/harness"
	"github.com/troika/troika/bench/internal/rig"
	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/testsupport/sortdata"
	"github.com/troika/troika/kernels"
)

//go:embed c
var sources embed.FS

func peer(file, needs string, flags ...string) *harness.Peer {
	shared, _ := sources.ReadFile("c/input.h") // they are embedded
	own, _ := sources.ReadFile("c/" + file)
	return &harness.Peer{File: file, Source: string(shared) + string(own), Flags: flags, Needs: needs}
}

var (
	vqsort     = peer("vqsort.cc", "libhwy-dev", "-lhwy_contrib", "-lhwy")
	tbb        = peer("tbb.cc", "libtbb-dev", "-ltbb")
	lowerBound = peer("lower_bound.cc", "")
	cub        = peer("cub.cu", "nvcc and CUB")
)

// Suite holds the cases. Those on a GPU are not measured where there is none.
var Suite = harness.Suite{
	Name: "sorting",
	Cases: []harness.Case{
		rig.OnCPU("uint32", large[uint32]), rig.OnCPU("float32", large[float32]),
		rig.OnCPU("uint64", large[uint64]), rig.OnCPU("float64", large[float64]),
		rig.OnCPU("small-uint32", small[uint32]), rig.OnCPU("small-float64", small[float64]),
		rig.OnCPU("variants", variants), rig.OnCPU("pairs", pairs),
		rig.OnCPU("search-uint32", search[uint32]), rig.OnCPU("search-float64", search[float64]),
		onGPU("gpu-radix", gpuRadix), onGPU("gpu-variants", gpuVariants), onGPU("gpu-search", search[uint32]),
	},
	Peers: []*harness.Peer{vqsort, tbb, lowerBound, cub},
}

func keyCount(b *harness.B) int { return harness.Pick(b, 1<<24, 1<<18) }

func typeName[K sortdata.Key]() string { return fmt.Sprintf("%T", K(0)) }

// withFile calls f with the path of a file that holds keys, for a peer to read.
func withFile[K sortdata.Key](keys []K, f func(path string) error) error {
	file, err := os.CreateTemp("", "troika-keys-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(unsafe.Slice((*byte)(unsafe.Pointer(&keys[0])), len(keys)*int(unsafe.Sizeof(keys[0]))))
	if err = errors.Join(err, file.Close()); err != nil {
		return err
	}
	return f(file.Name())
}

// sorter returns a contender that sorts a fresh copy of input in an ordinary slice.
func sorter[K sortdata.Key](name string, input []K, sort func([]K) error) harness.Contender {
	keys := make([]K, len(input))
	return harness.Timed(name,
		func() error { copy(keys, input); return nil },
		func() error { return sort(keys) },
		func() (uint64, error) { return harness.Checksum(keys), nil })
}

func troikaSorter[K sortdata.Key](b *harness.B, rt *hybrid.Runtime, input []K, v ...kernels.SortVariant) harness.Contender {
	return sorter("Troika", input, func(keys []K) error { return kernels.Sort(b.Context(), rt, keys, v...) })
}

// once makes every run of a slow contender repeat its first, so that rows can share it.
func once(c harness.Contender) harness.Contender {
	c.Run, c.Once = sync.OnceValues(c.Run), true
	return c
}

// onOneCore runs a contender with GOMAXPROCS at 1.
func onOneCore(name string, c harness.Contender) harness.Contender {
	return harness.Contender{Name: name, Run: func() (harness.Sample, error) {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
		return c.Run()
	}}
}

func keyRate(name string, n int, target harness.Target, troika harness.Contender, peers ...harness.Contender) harness.Comparison {
	return harness.Comparison{Name: name, Work: float64(n) / 1e6, Unit: "Mkey/s", Target: target, Troika: troika, Peers: peers}
}

func compareAll(b *harness.B, rows ...harness.Comparison) error {
	for _, row := range rows {
		if err := b.Compare(row); err != nil {
			return err
		}
	}
	return nil
}

func large[K sortdata.Key](b *harness.B, rt *hybrid.Runtime) error {
	n := keyCount(b)
	input := sortdata.Keys[K](sortdata.Random, n, 1)
	return withFile(input, func(path string) error {
		troika, highway := troikaSorter(b, rt, input), b.Peer("vqsort", vqsort, typeName[K](), path)
		all := keyRate("", n, harness.AtLeast(float64(min(b.Threads(), 2))), troika, highway)
		all.Plot, all.Note = true, "vqsort uses one core"
		againstTBB := keyRate("tbb", n, harness.AtLeast(20), troika, b.Peer("TBB", tbb, typeName[K](), path, b.Threads()))
		againstGo := keyRate("go", n, harness.AtLeast(20), troika, sorter("slices.Sort", input, standardSort))
		againstTBB.Rounds, againstGo.Rounds = 3, 3
		return compareAll(b, all, keyRate("one-core", n, harness.AtLeast(1), onOneCore("Troika", troika), highway), againstTBB, againstGo)
	})
}

func standardSort[K sortdata.Key](keys []K) error {
	slices.Sort(keys)
	return nil
}

var sortVariants = []kernels.SortVariant{kernels.QuickSort, kernels.RadixSort, kernels.ShellSort}

func variants(b *harness.B, rt *hybrid.Runtime) error {
	input := sortdata.Keys[uint32](sortdata.Random, keyCount(b)/4, 1)
	baseline := once(sorter("slices.Sort", input, standardSort))
	var rows []harness.Comparison
	for _, v := range sortVariants {
		rows = append(rows, keyRate(string(v), len(input), harness.Target{}, troikaSorter(b, rt, input, v), baseline))
	}
	return compareAll(b, rows...)
}

// pairs sorts keys with their places. The peer's two-part comparison is stable,
// and several times as fast as slices.SortStableFunc.
func pairs(b *harness.B, rt *hybrid.Runtime) error {
	input := sortdata.Keys[uint32](sortdata.Random, keyCount(b)/4, 1)
	keys, values, records := make([]uint32, len(input)), make([]uint32, len(input)), make([][2]uint32, len(input))
	reset := func() error {
		for i, key := range input {
			keys[i], values[i], records[i] = key, uint32(i), [2]uint32{key, uint32(i)}
		}
		return nil
	}
	troika := harness.Timed("Troika", reset,
		func() error { return kernels.SortPairs(b.Context(), rt, keys, values) },
		func() (uint64, error) { return harness.Checksum(keys, values), nil })
	baseline := harness.Timed("slices.SortFunc", reset,
		func() error {
			slices.SortFunc(records, func(a, b [2]uint32) int { return cmp.Or(cmp.Compare(a[0], b[0]), cmp.Compare(a[1], b[1])) })
			return nil
		},
		func() (uint64, error) {
			for i, r := range records {
				keys[i], values[i] = r[0], r[1]
			}
			return harness.Checksum(keys, values), nil
		})
	return b.Compare(keyRate("", len(input), harness.Target{}, troika, once(baseline)))
}
