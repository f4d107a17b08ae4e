package bins

import (
	"math"
	"reflect"
	"slices"
	"unsafe"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/runtime/chain"
	"github.com/troika/troika/internal/runtime/footprint"
	"github.com/troika/troika/internal/runtime/memory"
)

// Copies lets several threads run the loops that accumulate in place. The first works in the arrays,
// and each of the others in a copy that starts with no terms. The zero value is ready.
type Copies struct{ threads []*threadCopies } // from the second

type threadCopies struct {
	arrays  [][]uint64 // by the call's arrays of bins
	started bool       // they hold terms of this run
}

// Begin readies a run on so many threads.
func (c *Copies) Begin(threads int) {
	for len(c.threads) < threads-1 {
		c.threads = append(c.threads, &threadCopies{})
	}
	for _, t := range c.threads {
		t.started = false
	}
}

// Redirect points the views of the bins at a thread's copies. Each thread calls it for itself.
func (c *Copies) Redirect(o *chain.Op, stores []*memory.Store, views []abi.View, thread int) {
	t := c.threads[thread-1]
	for i, arg := range o.Facts.Bins {
		if i == len(t.arrays) {
			t.arrays = append(t.arrays, nil)
		}
		if !t.started {
			t.arrays[i] = emptied(t.arrays[i], &o.Kernel.Arrays[arg], stores[arg].Bytes())
		}
		views[arg].Data = unsafe.Pointer(unsafe.SliceData(t.arrays[i]))
	}
	t.started = true
}

// emptied returns so many bytes of elements that have no terms, in the old memory if there is room.
func emptied(old []uint64, array *abi.Array, bytes int) []uint64 {
	const spareWords = 16 // part it from other threads' copies
	words := slices.Grow(old[:0], bytes/8+spareWords)[:bytes/8+1]
	all, format := memory.BytesAt(unsafe.Pointer(&words[0]), bytes), array.BinFormat()
	if bytes == 0 {
		return words
	}
	for i := range format.Fields {
		f := &format.Fields[i]
		numbers[f.Kind].empty(f, unsafe.Pointer(&all[0]))
	}
	for done := array.ElemSize; done < bytes; {
		done += copy(all[done:], all[:min(done, chunkBins*array.ElemSize)])
	}
	return words
}

// Merge has the arrays take in the threads' copies.
func (c *Copies) Merge(o *chain.Op, stores []*memory.Store) {
	for i, arg := range o.Facts.Bins {
		format, into := o.Kernel.Arrays[arg].BinFormat(), &stores[arg].Block
		o.Arrays[arg].Manager.Pool.For(1+into.Bytes()/mergeBytes, footprint.CeilDiv(into.Count(), chunkBins), func(chunk int) {
			_ = into.EachRun(chunk*chunkBins, min((chunk+1)*chunkBins, into.Count()), func(first int, run []byte) error {
				c.mergeRun(i, &format, into.Offset(first), run)
				return nil
			})
		})
	}
}

// mergeRun merges the neighbouring elements that start at some byte of an array.
func (c *Copies) mergeRun(array int, format *abi.BinFormat, offset int, run []byte) {
	for _, t := range c.threads {
		for i := 0; t.started && i < len(format.Fields); i++ {
			f, from := &format.Fields[i], unsafe.Add(unsafe.Pointer(&t.arrays[array][0]), offset)
			numbers[f.Kind].merge(f, unsafe.Pointer(&run[0]), from, len(run), format.ElemSize)
		}
	}
}

// mergeBytes is the least array that repays another thread for merging it.
const mergeBytes = 64 << 10

// numberKind handles the fields that have one type of number.
type numberKind interface {
	empty(f *abi.Field, element unsafe.Pointer)
	merge(f *abi.Field, into, from unsafe.Pointer, bytes, elemSize int)
}

type number[T int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 | float32 | float64] struct{ lowest, highest T }

var numbers = map[reflect.Kind]numberKind{
	reflect.Int8:    number[int8]{math.MinInt8, math.MaxInt8},
	reflect.Int16:   number[int16]{math.MinInt16, math.MaxInt16},
	reflect.Int32:   number[int32]{math.MinInt32, math.MaxInt32},
	reflect.Int64:   number[int64]{math.MinInt64, math.MaxInt64},
	reflect.Int:     number[int64]{math.MinInt64, math.MaxInt64},
	reflect.Uint8:   number[uint8]{0, math.MaxUint8},
	reflect.Uint16:  number[uint16]{0, math.MaxUint16},
	reflect.Uint32:  number[uint32]{0, math.MaxUint32},
	reflect.Uint64:  number[uint64]{0, math.MaxUint64},
	reflect.Uint:    number[uint64]{0, math.MaxUint64},
	reflect.Uintptr: number[uint64]{0, math.MaxUint64},
	reflect.Float32: number[float32]{float32(math.Inf(-1)), float32(math.Inf(1))},
	reflect.Float64: number[float64]{math.Inf(-1), math.Inf(1)},
}

func (n number[T]) empty(f *abi.Field, element unsafe.Pointer) {
	own := unsafe.Slice((*T)(unsafe.Add(element, f.Offset)), f.Count)
	for i := range own {
		own[i] = [...]T{abi.BinMin: n.highest, abi.BinMax: n.lowest, abi.BinOr: 0}[f.Op]
	}
}

func (number[T]) merge(f *abi.Field, into, from unsafe.Pointer, bytes, elemSize int) {
	op, isFloat := f.Op, T(1)/2 != 0
	for i := range f.Count {
		for at := f.Offset + i*f.Size(); at < bytes; at += elemSize {
			total, term := (*T)(unsafe.Add(into, at)), *(*T)(unsafe.Add(from, at))
			switch old := *total; {
			case op == abi.BinAdd:
				*total = old + term
			case op == abi.BinOr:
				*total = T(uint64(old) | uint64(term))
			case isFloat && math.IsNaN(float64(old)):
			case isFloat && math.IsNaN(float64(term)):
				*total = term
			case op == abi.BinMin:
				*total = min(old, term)
			default:
				*total = max(old, term)
			}
		}
	}
}
