// Package scangpu makes prefix sums in device memory, on CUDA and OpenCL.
package scangpu

import (
	"context"
	"embed"
	"fmt"
	"sync"
	"unsafe"

	"github.com/troika/troika/device"
	"github.com/troika/troika/internal/runtime/direct"
	"github.com/troika/troika/kernels/internal/gpusource"
)

//go:embed c
var files embed.FS

const (
	// floatRun is part of the definition of a scan: so many floats are summed from zero
	// before a carry is added.
	floatRun = 1000
	entry    = "scan"

	threads        = 256 // in every block
	residentBlocks = 5   // on a CUDA multiprocessor

	// A tile, and the room to scan it, fit the 32 KiB of shared memory that every device has.
	floatTileBytes     = 32000
	integerThreadBytes = 108 // an odd number of integers of either size
)

// Element is what can be scanned.
type Element interface {
	int32 | int64 | int | float32 | float64
}

// program is the scan of one type of element on one kind of device.
type program struct {
	kind  device.Kind
	bytes int // in an element: 4 or 8
	float bool
}

func programFor[T Element](kind device.Kind) program {
	half := T(1) / 2
	return program{kind: kind, bytes: int(unsafe.Sizeof(half)), float: half != 0}
}

// shape returns the number of runs in a tile, and their length.
func (p program) shape() (runs, run int) {
	if p.float {
		return floatTileBytes / p.bytes / floatRun, floatRun
	}
	return 1, integerThreadBytes / p.bytes * threads
}

// tile returns the number of elements that one block scans.
func (p program) tile() int {
	runs, run := p.shape()
	return runs * run
}

var sources sync.Map // of program to string

// source returns the text to compile.
func (p program) source() string {
	if text, ok := sources.Load(p); ok {
		return text.(string)
	}
	element, isFloat, scheme := fmt.Sprint("u", 8*p.bytes), 0, "c/pipeline.c"
	if p.float {
		element, isFloat = map[int]string{4: "float", 8: "double"}[p.bytes], 1
	}
	if p.kind == device.CUDA {
		scheme = "c/lookback.c"
	}
	tile, _ := files.ReadFile("c/tile.c") // they are embedded
	body, _ := files.ReadFile(scheme)
	runs, run := p.shape()
	text := fmt.Sprintf("#define ELEMENT %s\n#define IS_FLOAT %d\n#define RUNS %d\n#define RUN %d\n%s%s%s",
		element, isFloat, runs, run, gpusource.Dialect(threads, residentBlocks), tile, body)
	sources.Store(p, text)
	return text
}

// Kernel is a scan that is ready to run on one device.
type Kernel struct {
	program
	function device.Function
	portion  int // the tiles in one of c/pipeline.c's portions
}

// Compile returns a device's scan, and reports whether it may run: it must have given the right
// bits for a sample. Unless Compile is told to wait, it returns neither that nor an error while
// the compiler is at work.
func Compile[T Element](ctx context.Context, rt *direct.Runtime, d *direct.Device, wait bool) (k Kernel, ready bool, err error) {
	k.program = programFor[T](d.Info.Kind)
	if k.float && (k.bytes == 4 && !d.Info.Float32 || k.bytes == 8 && !d.Info.Float64) {
		return k, false, fmt.Errorf("the device lacks exact %T", T(0))
	}
	functions, err := d.Program(ctx, k.source(), []string{entry}, wait)
	if err != nil || functions == nil {
		return k, false, err
	}
	runs, _ := k.shape()
	k.function, k.portion = functions[entry], k.tile()/runs
	if most := k.function.MaxBlock(); most < threads {
		return k, false, fmt.Errorf("the scan needs blocks of %d threads, and may have %d", threads, most)
	}
	err = d.Verify(k.source(), entry, func() (difference, err error) { return compare[T](ctx, rt, d, k) })
	return k, err == nil, err
}

// Scan queues the scan of n elements, n > 0. dst may be src. It returns the number of leading
// elements whose results it has queued, which ends a run. If it fails, it changes no others.
func (k Kernel) Scan(t *direct.Turn, dst, src device.Buffer, n int) (queued int, err error) {
	if k.kind == device.CUDA {
		return k.lookBack(t, dst, src, n)
	}
	return k.pipeline(t, dst, src, n)
}

// lookBack runs c/lookback.c.
func (k Kernel) lookBack(t *direct.Turn, dst, src device.Buffer, n int) (queued int, err error) {
	runs, _ := k.shape()
	tiles, slot := ceilDiv(n, k.tile()), 2*k.bytes
	bytes := (1 + tiles + tiles*runs) * slot
	status, err := t.Scratch(bytes)
	if err == nil {
		err = t.Queue().Zero(status, 0, bytes)
	}
	if err == nil {
		err = k.launch(t, tiles, dst, src, n, status)
	}
	if err != nil {
		return 0, err
	}
	return n, nil
}

// pipeline runs c/pipeline.c.
func (k Kernel) pipeline(t *direct.Turn, dst, src device.Buffer, n int) (queued int, err error) {
	runs, _ := k.shape()
	tiles := ceilDiv(n, k.tile())
	chain, err := t.Scratch((1 + tiles*runs) * k.bytes)
	if err != nil {
		return 0, err
	}
	var total, carry, finish struct{ first, count int } // the tiles at each stage
	for queued < n {
		finish, carry = carry, total
		total.first += total.count
		total.count = min(k.portion, tiles-total.first)
		blocks := total.count + min(carry.count, 1) + finish.count
		if err := k.launch(t, blocks, dst, src, n, chain, total.first, total.count, carry.first, carry.count, finish.first); err != nil {
			return queued, err
		}
		queued = min(n, (finish.first+finish.count)*k.tile())
	}
	return n, nil
}

// launch queues the kernel. Its last arguments have 32 bits.
func (k Kernel) launch(t *direct.Turn, blocks int, dst, src device.Buffer, n int, scratch device.Buffer, more ...int) error {
	l := device.Launch{
		Function: k.function, Grid: [3]int{blocks, 1, 1}, Block: [3]int{threads, 1, 1},
		Args: []device.Arg{{Buffer: dst}, {Buffer: src}, gpusource.Value(uint64(n)), {Buffer: scratch}},
	}
	for _, v := range more {
		l.Args = append(l.Args, gpusource.Value(uint32(v)))
	}
	return t.Queue().Launch(&l)
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
