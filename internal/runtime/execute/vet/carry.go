package vet

import (
	"slices"
	"unsafe"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/runtime/launch"
	"github.com/troika/troika/internal/runtime/memory"
	"github.com/troika/troika/internal/runtime/reduce"
)

// values is what jobs pass to each other on a device, as launch.Carry describes.
type values []uint32

// scalars returns those that a job gets.
func (v values) scalars(j *launch.Job) []uint64 {
	scalars := slices.Clone(j.Scalars)
	parts := unsafe.Slice((*uint32)(unsafe.Pointer(unsafe.SliceData(scalars))), 2*len(scalars))
	for i, from := range j.Carry.Loads {
		if from != 0 {
			parts[i] = v[from]
		}
	}
	return scalars
}

// eachStore calls f with each value that takes some of a job's results: their bits from shift up.
func eachStore(j *launch.Job, f func(value int32, result, shift int)) {
	stores := j.Carry.Stores
	for n := 0; len(stores) > 0; n++ {
		for at := 0; at < reduce.Size(j.Kernel.Results[n]); at += launch.ValueBytes {
			f(stores[0], n, 8*at)
			stores = stores[1:]
		}
	}
}

// store puts a job's results where they are carried, if they are.
func (v values) store(j *launch.Job, results []uint64) {
	eachStore(j, func(to int32, result, shift int) { v[to] = uint32(results[result] >> shift) })
}

// results is the reverse of store.
func (v values) results(j *launch.Job) []uint64 {
	results := make([]uint64, len(j.Kernel.Results))
	eachStore(j, func(from int32, result, shift int) { results[result] |= uint64(v[from]) << shift })
	return results
}

// loadsZero reports whether a job has *T parameters, and all are zero.
func (v values) loadsZero(j *launch.Job) bool {
	scalars := memory.BytesOf(v.scalars(j))
	return len(j.Kernel.Pointers) > 0 && !slices.ContainsFunc(j.Kernel.Pointers, func(p abi.Pointer) bool {
		return p.Size > 0 && slices.Max(scalars[p.Offset:][:p.Size]) != 0
	})
}
