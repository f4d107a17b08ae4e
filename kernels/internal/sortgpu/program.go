// Package sortgpu sorts and searches device memory, with one source for CUDA and OpenCL.
package sortgpu

import (
	"embed"
	"fmt"
	"slices"
	"sync"

	"github.com/troika/troika/device"
	"github.com/troika/troika/kernels/internal/gpusource"
)

//go:embed c
var files embed.FS

const (
	threads        = 256 // in every block
	residentBlocks = 3   // on a CUDA multiprocessor
)

// MaxKeys is the most keys that a device sorts. Places are 32 bits wide, with
// room for a tile past the end.
const MaxKeys = 1<<32 - 1<<16

// Family is the kernels that are compiled together.
type Family string

// The families.
const (
	QuickKernels  Family = "quick"
	RadixKernels  Family = "radix"
	ShellKernels  Family = "shell"
	SearchKernels Family = "search"
)

// entries lists each family's kernels: those of both kinds of device, and those of one.
var entries = map[Family]struct{ both, cuda, opencl []string }{
	QuickKernels: {
		both:   []string{"quick_pivots", "quick_partition", "quick_finish"},
		opencl: []string{"quick_count", "quick_scan"},
	},
	RadixKernels: {
		both:   []string{"radix_pass"},
		cuda:   []string{"radix_totals", "radix_starts"},
		opencl: []string{"radix_count", "radix_scan"},
	},
	ShellKernels:  {both: []string{"shell_round"}},
	SearchKernels: {both: []string{"search_binary", "search_interpolation", "search_build", "search_tree"}},
}

// Program is a family of kernels for one kind of device and one width of key.
type Program struct {
	Family    Family
	Kind      device.Kind
	KeyBits   int
	ValueBits int // 0 unless a radix sort moves values
}

// Entries returns the names of the kernels.
func (p Program) Entries() []string {
	e := entries[p.Family]
	if p.Kind == device.CUDA {
		return slices.Concat(e.both, e.cuda)
	}
	return slices.Concat(e.both, e.opencl)
}

// items returns the number of keys that a thread holds. A radix tile is as large
// as registers allow under CUDA, and as 32 kB of local memory does under OpenCL.
func (p Program) items() int {
	switch {
	case p.Family != RadixKernels:
		return 8
	case p.Kind == device.CUDA && p.ValueBits == 0:
		return 640 / p.KeyBits
	}
	return 512 / max(p.KeyBits, p.ValueBits)
}

func (p Program) tile() int { return threads * p.items() }

var sources sync.Map // of Program to string

// Source returns the text to compile.
func (p Program) Source() string {
	if text, ok := sources.Load(p); ok {
		return text.(string)
	}
	keys, _ := files.ReadFile("c/keys.c") // they are embedded
	body, _ := files.ReadFile("c/" + string(p.Family) + ".c")
	text := fmt.Sprintf("#define KEY_BITS %d\n#define VALUE_BITS %d\n#define ITEMS %d\n%s%s%s",
		p.KeyBits, p.ValueBits, p.items(), gpusource.Dialect(threads, residentBlocks), keys, body)
	sources.Store(p, text)
	return text
}
