package conformance

import (
	"fmt"
	"iter"
	"math"
	"path"
	"reflect"
	"runtime"
	"strings"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/testsupport/conformance/ref"
)

// order is slices.All or slices.Backward.
type order func([]struct{}) iter.Seq2[int, struct{}]

// consult runs the oracle on each point of the box, one after another.
func (tr *trial) consult(c Case, oracle reflect.Value, order order) {
	in := make([]reflect.Value, c.Rank)
	for i, a := range tr.args {
		switch t := oracle.Type().In(c.Rank + i); {
		case a.shape != nil:
			in = append(in, nest(t, a.after, a.shape))
		case t.Kind() == reflect.Pointer:
			in = append(in, a.before.Addr())
		default:
			in = append(in, a.before)
		}
	}
	var totals []*total
	for op := range strings.FieldsFuncSeq(c.Reduce, func(r rune) bool { return r == ',' }) {
		totals = append(totals, newTotal(op, oracle.Type().Out(len(totals))))
	}
	var visit func(axis, sum int)
	visit = func(axis, sum int) {
		for i := range order(make([]struct{}, tr.hi[axis]-tr.lo[axis])) {
			i += tr.lo[axis]
			if in[axis] = reflect.ValueOf(i); axis < c.Rank-1 {
				visit(axis+1, sum+i)
				continue
			}
			if tr.colour < 0 || (sum+i)%2 == tr.colour {
				for j, v := range tr.point(oracle, in) {
					totals[j].add(i, v)
				}
			}
			if i+1 == tr.hi[axis] || (i+1)%abi.LeafLen == 0 {
				for _, t := range totals {
					t.endLeaf()
				}
			}
		}
	}
	visit(0, 0)
	ref.Settle()
	tr.results = nil
	for _, t := range totals {
		tr.results = append(tr.results, t.result())
	}
}

// point calls the oracle, and notes the line of any panic.
func (tr *trial) point(oracle reflect.Value, in []reflect.Value) []reflect.Value {
	defer func() {
		if recover() == nil {
			return
		}
		stack := make([]uintptr, 32)
		frames := runtime.CallersFrames(stack[:runtime.Callers(0, stack)])
		for more := true; more; {
			var f runtime.Frame
			if f, more = frames.Next(); strings.Contains(f.Function, "/oracle.") {
				tr.panics[fmt.Sprintf("%s:%d", path.Base(f.File), f.Line)] = true
				return
			}
		}
		panic("conformance: a panic outside the oracle")
	}()
	return oracle.Call(in)
}

// nest returns flat as slices of slices, of type t.
func nest(t reflect.Type, flat reflect.Value, shape []int) reflect.Value {
	if len(shape) == 1 {
		return flat.Slice3(0, shape[0], shape[0])
	}
	rows, n := reflect.MakeSlice(t, shape[0], shape[0]), product(shape[1:])
	for i := range shape[0] {
		rows.Index(i).Set(nest(t.Elem(), flat.Slice(i*n, (i+1)*n), shape[1:]))
	}
	return rows
}

// total is one reduction, done as package abi describes it.
type total struct {
	op     string
	value  reflect.Value
	lanes  [abi.Lanes]float64
	leaves []float64
	parts  []*total // of a complex sum, which has nothing else but its value
}

func newTotal(op string, t reflect.Type) *total {
	v := reflect.New(t).Elem()
	if v.CanComplex() {
		part := parts(v).Type().Elem()
		return &total{value: v, parts: []*total{newTotal(op, part), newTotal(op, part)}}
	}
	switch least := int64(-1) << (t.Bits() - 1); {
	case v.CanFloat():
		v.SetFloat(map[string]float64{"min": math.Inf(1), "max": math.Inf(-1)}[op])
	case v.CanInt():
		v.SetInt(map[string]int64{"min": ^least, "max": least}[op])
	case op == "min":
		v.SetUint(math.MaxUint64)
	}
	return &total{op: op, value: v}
}

func join[T ref.Number](op string, a, b T) T {
	switch op {
	case "min":
		return min(a, b)
	case "max":
		return max(a, b)
	}
	return a + b
}

// plus adds at the width of the result.
func (t *total) plus(a, b float64) float64 {
	if t.value.Kind() == reflect.Float32 {
		return float64(float32(a) + float32(b))
	}
	return a + b
}

func (t *total) add(index int, v reflect.Value) {
	switch {
	case v.CanComplex():
		t.parts[0].add(index, reflect.ValueOf(real(v.Complex())))
		t.parts[1].add(index, reflect.ValueOf(imag(v.Complex())))
	case v.CanInt():
		t.value.SetInt(join(t.op, t.value.Int(), v.Int()))
	case v.CanUint():
		t.value.SetUint(join(t.op, t.value.Uint(), v.Uint()))
	case t.op == "sum":
		t.lanes[index%abi.Lanes] = t.plus(t.lanes[index%abi.Lanes], v.Float())
	default:
		t.value.SetFloat(join(t.op, t.value.Float(), v.Float()))
	}
}

func (t *total) endLeaf() {
	for _, part := range t.parts {
		part.endLeaf()
	}
	for half := abi.Lanes / 2; half > 0; half /= 2 {
		for j := range half {
			t.lanes[j] = t.plus(t.lanes[j], t.lanes[j+half])
		}
	}
	t.leaves, t.lanes = append(t.leaves, t.lanes[0]), [abi.Lanes]float64{}
}

func (t *total) result() reflect.Value {
	if t.parts != nil {
		t.value.SetComplex(complex(t.parts[0].result().Float(), t.parts[1].result().Float()))
	}
	if t.op == "sum" && t.value.CanFloat() {
		for gap := 1; gap < len(t.leaves); gap *= 2 {
			for j := 0; j+gap < len(t.leaves); j += 2 * gap {
				t.leaves[j] = t.plus(t.leaves[j], t.leaves[j+gap])
			}
		}
		t.value.SetFloat(t.leaves[0])
	}
	return t.value
}
