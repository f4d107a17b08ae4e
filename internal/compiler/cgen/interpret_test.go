package cgen

import (
	"encoding/binary"
	"slices"
	"unsafe"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/compiler/ir"
)

// invocation is one call of a loop, and after it what the loop left.
type invocation struct {
	span    abi.Span
	scalars []byte
	views   []abi.View
	arrays  [][]byte
	results []uint64
	faults  []int // the values that Span.Fault may take
}

func (in invocation) clone() invocation {
	in.arrays = mapped(in.arrays, slices.Clone[[]byte])
	return in
}

// zeroed returns memory for n elements of an array at a view's offset, which it sets for bins.
func zeroed(a *ir.Array, n int, view *abi.View) []byte {
	if !a.Bins {
		return make([]byte, (n+view.Offset)*a.Size)
	}
	format := a.BinFormat()
	words := make([]int64, format.WordsForThread(n))
	view.Offset = int(uintptr(format.ThreadBinsIn(words, n).Data())-uintptr(unsafe.Pointer(&words[0]))) / elemBytes(a)
	return unsafe.Slice((*byte)(unsafe.Pointer(&words[0])), 8*len(words))
}

func readBits(t ir.Type, at []byte) *ir.Const {
	var word [8]byte
	copy(word[:], at[:t.Size()])
	return &ir.Const{T: t, Bits: binary.LittleEndian.Uint64(word[:])}
}

func writeBits(at []byte, c *ir.Const) {
	copy(at, binary.LittleEndian.AppendUint64(nil, c.Bits)[:c.T.Size()])
}

// interpreter runs the IR one point at a time. Package ir does the arithmetic.
type interpreter struct {
	*invocation
	index  [3]int
	vars   []*ir.Const
	locals map[[2]int64]*ir.Const
}

var faulted = new(ir.Label)

func (p *interpreter) at(e *ir.Elem) []byte {
	view := p.views[e.Array.ID]
	n := view.Offset
	for axis, i := range e.Index {
		n += int(p.eval(i).Int()) * view.Stride[axis]
	}
	n = n*elemBytes(e.Array) + e.Offset
	if e.Dyn != nil {
		n += int(p.eval(e.Dyn).Int())
	}
	if p.arrays[e.Array.ID] == nil { // it is the same array as the parameter before
		return p.arrays[e.Array.ID-1][n:]
	}
	return p.arrays[e.Array.ID][n:]
}

func (p *interpreter) eval(e ir.Expr) *ir.Const {
	switch e := e.(type) {
	case *ir.Var:
		return p.vars[e.ID]
	case *ir.Index:
		return ir.Int(ir.I64, int64(p.index[e.Axis]))
	case *ir.Param:
		return readBits(e.T, p.scalars[e.Offset:])
	case *ir.Len:
		return ir.Int(ir.I64, int64(p.views[e.Array.ID].Len[e.Axis]))
	case *ir.Elem:
		return readBits(e.T, p.at(e))
	case *ir.LocalElem:
		return p.locals[[2]int64{int64(e.Local.ID), p.eval(e.Index).Int()}]
	case *ir.TableElem:
		return p.eval(e.Table.Elems[p.eval(e.Index).Int()])
	case *ir.Call:
		return ir.Apply(e.Op, e.T, mapped(e.Args, func(a ir.Expr) ir.Expr { return p.eval(a) })...).(*ir.Const)
	}
	return e.(*ir.Const)
}

// run returns the label that a Break is heading for, if one is.
func (p *interpreter) run(list []ir.Stmt) (to *ir.Label) {
	for _, s := range list {
		switch s := s.(type) {
		case *ir.Assign:
			p.vars[s.Var.ID] = p.eval(s.Value)
		case *ir.Store:
			if l, ok := s.To.(*ir.LocalElem); ok {
				p.locals[[2]int64{int64(l.Local.ID), p.eval(l.Index).Int()}] = p.eval(s.Value)
			} else {
				writeBits(p.at(s.To.(*ir.Elem)), p.eval(s.Value))
			}
		case *ir.Accumulate:
			a := s.To.Array
			first := unsafe.Pointer(&p.arrays[a.ID][p.views[a.ID].Offset*elemBytes(a)])
			switch bin, v := (*uint64)(unsafe.Pointer(&p.at(s.To)[0])), p.eval(s.Word()); {
			case v.T == ir.F32:
				abi.AddTerm32(first, bin, float32(v.Float()))
			case v.T == ir.F64:
				abi.AddTerm64(first, bin, v.Float())
			case s.Op == abi.BinAdd:
				*bin += uint64(v.Int())
			default:
				*bin = max(*bin, v.Bits)
			}
		case *ir.Bounds:
			to = p.require(p.eval(s.Index).Bits < p.eval(s.Len).Bits, s.Site)
		case *ir.Assert:
			to = p.require(p.eval(s.Cond).Bits == 1, s.Site)
		case *ir.If:
			to = p.run([][]ir.Stmt{s.Else, s.Then}[p.eval(s.Cond).Bits])
		case *ir.Block:
			if to = p.run(s.Body); to == s.Label {
				to = nil
			}
		case *ir.Loop:
			for to == nil {
				to = p.run(s.Body)
			}
			if to == s.Label {
				to = nil
			}
		case *ir.Break:
			to = s.Label
		}
		if to != nil {
			return to
		}
	}
	return nil
}

func (p *interpreter) require(ok bool, site int) *ir.Label {
	if ok {
		return nil
	}
	p.faults = append(p.faults, site+1)
	return faulted
}

// interpret returns what a loop of k must leave.
func interpret(k *ir.Kernel, in invocation) invocation {
	in = in.clone()
	p := interpreter{invocation: &in, vars: make([]*ir.Const, len(k.Vars)), locals: map[[2]int64]*ir.Const{}}
	join := func(i int, x, y *ir.Const) *ir.Const {
		return ir.Apply(reductionOp[k.Desc.Results[i].Op], x.T, x, y).(*ir.Const)
	}
	lanes := make([][abi.Lanes]*ir.Const, len(k.Results))
	seen := make([]positions, len(k.Results))
	flush := func(keep bool) {
		for i := range lanes {
			for h := abi.Lanes / 2; keep && h > 0; h /= 2 {
				for j := range h {
					lanes[i][j] = join(i, lanes[i][j], lanes[i][j+h])
				}
			}
			if keep && isPosition(k, i) {
				lanes[i][0] = seen[i].first(&ir.Const{T: k.Results[i-1].T, Bits: in.results[len(in.results)-1]})
			}
			if seen[i] = nil; keep {
				in.results = append(in.results, lanes[i][0].Bits)
			}
			for j := range lanes[i] {
				lanes[i][j] = identity(k, i)
			}
		}
	}
	flush(false)
	var walk func(axis, sum int)
	walk = func(axis, sum int) {
		for x := in.span.Lo[axis]; x < in.span.Hi[axis]; x++ {
			p.index[axis] = x
			if axis < k.Desc.Rank-1 {
				walk(axis+1, sum+x)
				continue
			}
			if (in.span.Checker == 0 || (sum+x)&1 == in.span.Checker-1) && p.run(k.Body) == nil {
				for i, r := range k.Results {
					lanes[i][x&(abi.Lanes-1)] = join(i, lanes[i][x&(abi.Lanes-1)], p.eval(r))
					if isPosition(k, i) {
						seen[i] = append(seen[i], located{p.eval(k.Results[i-1]), p.eval(r)})
					}
				}
			}
			if k.Desc.SumsFloats() && (x+1 == in.span.Hi[axis] || (x+1)%abi.LeafLen == 0) {
				flush(true)
			}
		}
	}
	walk(0, 0)
	flush(!k.Desc.SumsFloats())
	return in
}
