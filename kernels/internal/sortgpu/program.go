// Package sortgpu sorts, groups, filters and searches device memory, with one source for CUDA and OpenCL.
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
	FilterKernels Family = "filter"
	GroupKernels  Family = "group" // which include RadixKernels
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
	FilterKernels: {both: []string{"filter_count", "filter_scan", "filter_copy"}},
	GroupKernels:  {both: []string{"group_begin", "group_end"}},
}

// Program is a family of kernels for one kind of device and one width of key.
type Program struct {
	Family    Family
	Kind      device.Kind
	KeyBits   int
	ValueBits int // of the elements that a filter moves, or the values that a radix sort does
}

// Entries returns the names of the kernels.
func (p Program) Entries() (names []string) {
	for _, family := range p.families() {
		e := entries[family]
		if names = append(names, e.both...); p.Kind == device.CUDA {
			names = append(names, e.cuda...)
		} else {
			names = append(names, e.opencl...)
		}
	}
	return names
}

// families lists those whose kernels the program has.
func (p Program) families() []Family {
	if p.Family == GroupKernels {
		return []Family{RadixKernels, GroupKernels}
	}
	return []Family{p.Family}
}

// items returns the number of keys that a thread holds. A radix tile is as large
// as registers allow under CUDA, and as 32 kB of local memory does under OpenCL.
func (p Program) items() int {
	switch {
	case !slices.Contains(p.families(), RadixKernels):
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
	var body []byte
	for _, family := range p.families() {
		file, _ := files.ReadFile("c/" + string(family) + ".c")
		body = append(body, file...)
	}
	text := fmt.Sprintf("#define KEY_BITS %d\n#define VALUE_BITS %d\n#define ITEMS %d\n%s%s%s",
		p.KeyBits, p.ValueBits, p.items(), gpusource.Dialect(threads, residentBlocks), keys, body)
	sources.Store(p, text)
	return text
}
