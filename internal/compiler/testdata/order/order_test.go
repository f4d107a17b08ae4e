package order

import (
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"

	"github.com/troika/troika/abi"
	generated "github.com/troika/troika/fixture/internal/troikavec"
)

func TestStatements(t *testing.T) {
	const inputs, sLen, outLen = 40, 4, 32
	rng, finished, runs := rand.New(rand.NewPCG(1, 2)), 0, 0
	for i, kernel := range kernels {
		for which, text := range statements[i] {
			for range inputs {
				want := make([]int, sLen+outLen+16)
				for j := range want {
					want[j] = rng.IntN(4)
				}
				got, m := slices.Clone(want), want[sLen+outLen:]
				panicked := func() (panicked bool) {
					defer func() { panicked = recover() != nil }()
					kernel(which, want[:sLen:sLen], want[sLen:sLen+outLen], [][]int{m[:4:4], m[4:8:8], m[8:12:12], m[12:]})
					return false
				}()
				views := []abi.View{
					{Data: unsafe.Pointer(&got[0]), Len: [abi.MaxRank]int{sLen}, Stride: [abi.MaxRank]int{1}},
					{Data: unsafe.Pointer(&got[sLen]), Len: [abi.MaxRank]int{outLen}, Stride: [abi.MaxRank]int{1}},
					{Data: unsafe.Pointer(&got[sLen+outLen]), Len: [abi.MaxRank]int{4, 4}, Stride: [abi.MaxRank]int{4, 1}},
				}
				span := abi.Span{Lo: [3]int{which}, Hi: [3]int{which + 1}}
				generated.Kernels[i].Go(&abi.Frame{Views: &views[0]}, &span)
				if runs++; !panicked {
					finished++
				}
				if faulted := span.Fault != 0; faulted != panicked || !faulted && !slices.Equal(want, got) {
					t.Errorf("%s\nGo:     panic %v, %v\nTroika: fault %v, %v", text, panicked, want, faulted, got)
					break
				}
			}
		}
	}
	if finished < runs/2 {
		t.Errorf("only %d of %d runs kept their subscripts in range", finished, runs)
	}
}
