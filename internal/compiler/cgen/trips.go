package cgen

import (
	"fmt"
	"strings"

	"github.com/troika/troika/internal/compiler/ir"
	"github.com/troika/troika/internal/compiler/opt"
)

// Where points run one at a time, an inner loop whose trips are independent can still use vectors.

const (
	// fewestTrips repay the call of a vector loop.
	fewestTrips = 32
	// mostTrips keeps a counter within what a vector loop takes its index to be.
	mostTrips = 1 << 56
	// maxTripLoops bounds those loops in one kernel.
	maxTripLoops = 4
)

// tripsLoop is the vector loop of an inner loop.
type tripsLoop struct {
	*opt.Trips
	name string
}

// writeTrips prints such loops for k, where no access goes lane by lane.
func writeTrips(t *text, k *ir.Kernel) map[*ir.Loop]tripsLoop {
	loops := map[*ir.Loop]tripsLoop{}
	for _, s := range loopsIn(k.Body) {
		l := s.(*ir.Loop)
		trips := opt.IndependentTrips(k, l)
		if trips == nil || len(loops) == maxTripLoops {
			continue
		}
		v := builder{k: trips.Kernel, rows: 1, copies: 1, label: fmt.Sprint("trips", len(loops))}.vectorise()
		if v.laneWise == 0 && v.ops <= maxLightOps {
			v.write(t)
			loops[l] = tripsLoop{trips, v.name()}
		}
	}
	return loops
}

// callTrips writes, before an inner loop, the call that runs it instead if it is long and its arrays do not overlap.
func (p pointWriter) callTrips(l *ir.Loop) {
	loop, ok := p.trips[l]
	if !ok {
		return
	}
	from, to := p.expr(loop.Var), p.expr(loop.Bound)
	p.open("if ((tk_u64)%s < (tk_u64)%s && (tk_u64)%[2]s <= %#x && %[2]s - %[1]s >= %[4]d)", from, to, int64(mostTrips), fewestTrips)
	p.line("tk_view used[%d];", len(p.k.Arrays))
	seen, written := map[*ir.Array]bool{}, writtenArrays(loop.Kernel)
	ir.InspectAll(loop.Body, func(e ir.Expr) {
		switch e := e.(type) {
		case *ir.Elem:
			seen[e.Array] = true
		case *ir.Len:
			seen[e.Array] = true
		}
	})
	var extents []string
	for _, a := range p.k.Arrays {
		if seen[a] { // the offset is already part of the point's address
			p.line("used[%d] = views[%[1]d], used[%[1]d].offset = 0;", a.ID)
			extents = append(extents, extent("used", a, written[a]))
		}
	}
	p.line("const tk_extent extents[] = {%s};", strings.Join(extents, ", "))
	p.open("if (!tk_any_overlap(extents, %d))", len(extents))
	p.line("tk_u64 words[%d];", max(len(loop.Scalars), 1))
	for i, e := range loop.Scalars {
		p.line("*(%s *)(words + %d) = %s;", ctype(e.Type()), i, p.expr(e))
	}
	p.line("const tk_frame inner = {used, (const char *)words};")
	p.line("tk_span part = {{%s}, {%s}};", from, to)
	p.line("TK_NAME(%s)(&inner, &part);", loop.name)
	p.line("if (TK_RARELY(part.fault)) { TK_FAULT(part.fault - 1); return; }")
	p.line("%s = %s;", from, to)
	p.line("goto end_%d;", l.Label.ID)
	p.close("")
	p.close("")
}
