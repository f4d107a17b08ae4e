package hybrid

import "github.com/troika/troika/internal/runtime/memory"

// NewTemp returns a temporary array, whose contents last for one step of a chain: some calls
// write it, and later calls of the same step read it. Where those run together on the CPU, each
// thread keeps only the few rows that it needs, in its cache. Elsewhere the array is stored
// whole, and gives the same bits.
//
// A chain that may read an element which its step has not yet written is refused with
// [ErrInvalid]. So is every use outside a kernel, such as [Array.Read], [Array.Write] and [Swap].
func NewTemp[T any](rt *Runtime, shape ...int) (*Array[T], error) {
	return newArray[T](rt, "NewTemp", shape, func(a *memory.Array) error {
		a.Temp = new(memory.Temp)
		return a.Allocate(rt.Ranks()) // pages take memory only once they are touched
	})
}
