package abi

import (
	"runtime"
	"unsafe"

	"golang.org/x/sys/cpu"
)

// LoopTables holds the C functions of a generated package, for each instruction set: every form
// of the first kernel, then of the second, and so on. Where one is nil, a narrower set's serves.
type LoopTables struct {
	Base, AVX2, AVX512 []unsafe.Pointer

	taken int
}

// Next gives k the next loops in the tables, as far as this CPU can run them. forms names them, best first.
func (t *LoopTables) Next(k *Kernel, forms ...string) {
	tables := [...][]unsafe.Pointer{t.Base, t.AVX2, t.AVX512}
	isas := supportedISAs()
	for isa := len(isas) - 1; isa >= 0; isa-- {
		for i, form := range forms {
			for serving := isa; serving >= 0; serving-- {
				if f := tables[serving][t.taken+i]; f != nil {
					list := k.listFor(form)
					*list = append(*list, Loop{ISA: isas[isa], Form: form, Func: f})
					break
				}
			}
		}
	}
	t.taken += len(forms)
}

// listFor returns the list in which k keeps the loops of a form.
func (k *Kernel) listFor(form string) *[]Loop {
	switch form {
	case InOrderForm:
		return &k.InOrder.Scalar
	case DiagonalForm:
		return &k.InOrder.Diagonals.Loops
	case InPlaceForm:
		return &k.InPlace.Scalar
	}
	return &k.Vector
}

// supportedISAs names the tables that this CPU can run, narrowest first.
func supportedISAs() []string {
	switch x := &cpu.X86; {
	case runtime.GOARCH == "arm64":
		return []string{"neon"}
	case !x.HasAVX2 || !x.HasFMA || !x.HasBMI1 || !x.HasBMI2 || !x.HasPOPCNT:
		return []string{"sse2"}
	case !x.HasAVX512F || !x.HasAVX512DQ || !x.HasAVX512BW || !x.HasAVX512VL:
		return []string{"sse2", "avx2"}
	}
	return []string{"sse2", "avx2", "avx512"}
}
