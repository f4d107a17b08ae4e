package launch

import (
	"fmt"
	"math/bits"
	"reflect"
	"slices"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/device"
)

// settleBits gives the most threads that settle an array, as a power of two. They fill any GPU.
const settleBits = 19

// settleAxes is the most axes of an array that one launch settles.
const settleAxes = 3

// settleSpec is what c/settle.c makes an entry point of.
type settleSpec struct{ Floats []exactSum }

// exactSum describes a float type and its exact sum, as package abi has it.
type exactSum struct{ Bits, Fraction, Exponent, Width, Words int }

var exactSums = map[reflect.Kind]exactSum{
	reflect.Float32: {Bits: 32, Fraction: 23, Exponent: 8, Width: 32, Words: abi.BinWords(reflect.Float32)},
	reflect.Float64: {Bits: 64, Fraction: 52, Exponent: 11, Width: 52, Words: abi.BinWords(reflect.Float64)},
}

// newSettleSpec returns nil for a kernel with no bins, and for an ordered one, whose bins the host settles.
func newSettleSpec(k *abi.Kernel) (spec *settleSpec) {
	for _, a := range k.Arrays {
		if !a.Bins || k.InOrder != nil {
			continue
		}
		if spec == nil {
			spec = new(settleSpec)
		}
		for _, field := range a.BinFormat().Fields {
			if f := exactSums[field.Kind]; field.IsFloatSum() && !slices.Contains(spec.Floats, f) {
				spec.Floats = append(spec.Floats, f)
			}
		}
	}
	return spec
}

// settles reports whether a job adds its sums to their arrays.
func settles(j Job) bool { return len(j.Settle) > 0 }

// settleLaunches returns the launches by which a job adds its sums to their arrays.
func (p *single) settleLaunches(j *Job) (launches []device.Launch, err error) {
	if !settles(*j) {
		return nil, nil
	}
	if p.settle == nil || len(j.Settle) != len(j.Views) {
		return nil, fmt.Errorf("kernel %s: the job's bins cannot be settled", j.Kernel.Name)
	}
	for n := range j.Views {
		if a := &j.Kernel.Arrays[n]; a.Bins && !slices.Contains(j.Views[n].Len[:a.Rank], 0) {
			launches = appendSettling(launches, p.settle, a, j.Views[n], j.Settle[n])
		}
	}
	return launches, nil
}

// appendSettling appends a launch for each field of an array, and each index before its last three axes.
func appendSettling(launches []device.Launch, f device.Function, array *abi.Array, sums, elems View) []device.Launch {
	if array.Rank <= settleAxes {
		format := array.BinFormat()
		for i := range format.Fields {
			launches = append(launches, settleLaunch(f, array.Rank, &format, &format.Fields[i], &sums, &elems))
		}
		return launches
	}
	inner := *array
	inner.Rank--
	for i := range sums.Len[0] {
		launches = appendSettling(launches, f, &inner, sums.at(i), elems.at(i))
	}
	return launches
}

// at returns the view of the elements with one first index.
func (v View) at(i int) View {
	v.Offset += i * v.Stride[0]
	copy(v.Len[:], v.Len[1:])
	copy(v.Stride[:], v.Stride[1:])
	return v
}

// How c/settle.c is to read a field's numbers.
const (
	unsignedNumber = iota
	signedNumber
	floatNumber
)

func numberOf(f *abi.Field) int {
	if _, ok := exactSums[f.Kind]; ok {
		return floatNumber
	} else if f.IsSigned() {
		return signedNumber
	}
	return unsignedNumber
}

func settleLaunch(f device.Function, rank int, format *abi.BinFormat, field *abi.Field, sums, elems *View) device.Launch {
	const axes = settleAxes
	lens, shares, missing := [axes]int{1, 1, 1}, [axes]int{}, axes-rank
	copy(lens[missing:], sums.Len[:rank])

	// The last axis is the first to get bits of a thread's number, so that neighbours take neighbours.
	used := 0
	for axis := axes - 1; axis >= 0; axis-- {
		shares[axis] = min(bits.Len(uint(lens[axis]-1)), settleBits-used)
		used += shares[axis]
	}
	threads := Config{}.threads(floorPow2(f.MaxBlock()))
	shares[0] += max(bits.Len(uint(threads-1))-used, 0) // a whole block has work, or indices past the end

	a := args(nil).i64(lens[:]...)
	for _, v := range []*View{sums, elems} {
		var strides [axes]int
		copy(strides[missing:], v.Stride[:rank])
		a = a.i64(v.Offset, strides[0], strides[1])
	}
	a = a.i32(shares[:]...).i32(format.ElemSize, format.ElemWords(), format.Grain, format.DeviceWords)
	a = a.i32(field.Offset, field.Count, field.Size(), numberOf(field), int(field.Op))
	l := linear(f, ceilDiv(1<<used, threads), threads)
	l.Args = []device.Arg{{Value: a}, {Buffer: sums.Buffer}, {Buffer: elems.Buffer}}
	return l
}

// settleSums queues the launches that add an op's sums to their arrays.
func (s *stream) settleSums(o *op) error {
	for i := range o.settles {
		if err := s.queue.Launch(&o.settles[i]); err != nil {
			return err
		}
	}
	return nil
}
