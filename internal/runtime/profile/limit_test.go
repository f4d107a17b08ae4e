package profile

import (
	"strings"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/runtime/ceiling"
	"github.com/troika/troika/internal/runtime/footprint"
)

func TestLimitsAndAdviceOnAKernel(t *testing.T) {
	rates := ceiling.Rates{Memory: 100e9, Cache: 500e9, Reading: 50e9, Flops32: 200e9, Flops64: 100e9}
	loop := unsafe.Pointer(new(int))
	vectors, scalar := []abi.Loop{{Func: loop}}, []abi.Loop{{Func: loop, Form: abi.ScalarForm}}
	for _, c := range []struct {
		needs   needs // of a point that takes a nanosecond
		points  float64
		inCache bool
		kernel  abi.Kernel
		limit   string
		advice  string
	}{
		{needs{bytes: 80, flops64: 10}, 1e6, false, abi.Kernel{Vector: vectors}, limitMemory, "^$"},
		{needs{bytes: 80}, 1e6, false, abi.Kernel{Vector: scalar, NotVectorised: "why"}, limitMemory, "^$"},
		{needs{bytes: 30, read: 30}, 1e6, false, abi.Kernel{Vector: vectors}, limitMemory, "^$"},
		{needs{bytes: 30, read: 15}, 1e6, false, abi.Kernel{Vector: vectors}, limitInstructions, "^$"},
		{needs{bytes: 40}, 1e6, false, abi.Kernel{Vector: vectors}, limitMemory, "^$"},
		{needs{bytes: 40}, 1e6, false, abi.Kernel{Vector: scalar, NotVectorised: "why"}, limitScalar, "^K is not vectorised: why$"},
		{needs{bytes: 170}, 1e6, false, abi.Kernel{Vector: vectors}, limitCache, "^$"},
		{needs{bytes: 200, flops64: 10}, 1e6, true, abi.Kernel{Vector: vectors}, limitCache, "^$"},
		{needs{bytes: 80, flops64: 10}, 1e6, true, abi.Kernel{Vector: vectors}, limitInstructions, "^$"},
		{needs{bytes: 55, flops64: 60}, 1e6, false, abi.Kernel{Vector: vectors}, limitArithmetic, "^$"},
		{needs{bytes: 55, flops32: 60}, 1e6, false, abi.Kernel{Vector: vectors}, limitMemory, "^$"},
		{needs{bytes: 8, scattered: true}, 1e6, false, abi.Kernel{Vector: vectors, NotVectorised: "why"}, limitScattered, "^K is vectorised only in part: why$"},
		{needs{bytes: 8}, 1e6, false, abi.Kernel{Vector: scalar, NotVectorised: "why"}, limitScalar, "^K is not vectorised: why$"},
		{needs{bytes: 8}, 1e6, false, abi.Kernel{}, limitScalar, "^built without cgo"},
		{needs{bytes: 8}, 100, true, abi.Kernel{Vector: scalar, NotVectorised: "why"}, limitOverhead, "^$"},
	} {
		c.kernel.Name = "K"
		record := chainRecord{rows: []row{{loop: loop}}, outline: &outline{
			calls: []callOutline{{count: 1, kernel: &c.kernel, generated: true}}, inCache: c.inCache,
			needs: func() []needs { return []needs{c.needs} },
		}}
		record.rows[0].points.add(0, 1e-9*c.points, c.points)
		record.rows[0].steps.add(0, 1e-9*c.points, 1)
		calls := record.calls(rates)
		assert.Equal(t, c.limit, calls[0].Limit, c.needs)
		assert.Regexp(t, c.advice, strings.Join(record.advice(calls), "\n"))

		if c.limit == limitInstructions {
			record.outline.cores, record.rows[0].serialPace = 8, 7e-9
			assert.Equal(t, limitInstructions, record.calls(rates)[0].Limit)
			record.rows[0].serialPace = 2e-9
			assert.Equal(t, limitThreads, record.calls(rates)[0].Limit)
		}
	}
}

func TestFlopsFollowTheLoops(t *testing.T) {
	length, index := &abi.Expr{Op: abi.Len}, &abi.Expr{Op: abi.Index}
	for want, flops := range map[float64][]abi.Flops{
		3 + 2*100: {{Count: 3}, {Count: 2, Trips: []*abi.Expr{length}}},
		2 * 50:    {{Count: 2, Trips: []*abi.Expr{index}}},
		100 * 50:  {{Count: 1, Trips: []*abi.Expr{length, {Op: abi.Between, N: 1, X: &abi.Expr{Op: abi.Const}, Y: length}}}},
		0:         {{Count: 3}, {Count: 2, Trips: []*abi.Expr{{Op: abi.Unknown}}}},
	} {
		call := callOutline{kernel: &abi.Kernel{Flops: flops}, box: footprint.Box{Rank: 1, Hi: footprint.PerAxis{101}}, shapes: []footprint.Shape{{100}}}
		assert.Equal(t, want, needsOf(&call).flops64)
	}
}
