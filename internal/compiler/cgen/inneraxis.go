package cgen

import (
	"fmt"
	"math/bits"
	"strings"

	"github.com/troika/troika/internal/compiler/ir"
	"github.com/troika/troika/internal/compiler/opt"
)

// innerAxis names the loop that an ordered kernel runs for abi.InnerAxis.
const innerAxis = "inner_axis"

// Where the lanes are neighbours in memory, each trip reads another row. A total then stays in
// its register for rowsAtOnce trips, which are few enough rows for the cache to follow.
const rowsAtOnce = 8

// writeInnerAxis prints that loop, if the kernel has one.
func writeInnerAxis(t *text, k *ir.Kernel) {
	if k.Desc.InOrder.Totals == 0 {
		return
	}
	axis := bits.TrailingZeros(uint(k.Desc.InOrder.Totals))
	carried, _ := opt.Carry(opt.InnerAxis(k, axis))
	start := builder{k: carried, rows: 1, copies: 1, label: "totals"}
	v, end := start.vectorise(), fmt.Sprint("hi", axis)
	if v.laneWise > 0 {
		start.fetches = firstAccesses(loopsIn(carried.Body), map[*ir.Array]bool{})
		v = start.vectorise()
	} else {
		start.copies, end = v.maxCopies(), fmt.Sprintf("tk_min_i64(bounds[0] + %d, %s)", rowsAtOnce, end)
		if side := start.vectorise(); side != nil {
			v = side
		}
	}
	v.write(t)

	var lo, hi []string
	for other := range k.Desc.Rank {
		if other != axis {
			lo, hi = append(lo, fmt.Sprint("lo", other)), append(hi, fmt.Sprint("hi", other))
		}
	}
	n := len(k.Arrays)
	t.open("static void TK_NAME(%s)(const tk_frame *frame, tk_span *span)", innerAxis)
	enter(t, k)
	t.line("tk_i64 bounds[] = {lo%d, 0};", axis)
	t.line("tk_view views[%d];", n+1)
	t.line("__builtin_memcpy(views, frame->views, %d * sizeof(tk_view));", n)
	t.line("views[%d] = (tk_view){(char *)bounds};", n)
	t.line("const tk_frame wider = {views, scalars};")
	t.line("tk_span part = {{%s}, {%s}};", strings.Join(lo, ", "), strings.Join(hi, ", "))
	t.open("for (; bounds[0] < hi%d && !part.fault; bounds[0] = bounds[1])", axis)
	t.line("bounds[1] = %s;", end)
	t.line("TK_NAME(%s)(&wider, &part);", v.name())
	t.close("")
	t.line("span->fault = part.fault;")
	t.close("")
}
