package conformance

import (
	"errors"
	"fmt"
	"io"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/hybrid"
)

// Elem makes arrays of one element type, which reflection cannot.
type Elem struct {
	array reflect.Type
	make  func(rt *hybrid.Runtime, data unsafe.Pointer, shape []int) (operand, error)
}

// operand is an array of any type.
type operand struct {
	array io.Closer
	read  func() (any, error)
	swap  func(with operand) hybrid.Call
}

// ElemOf returns the Elem of T.
func ElemOf[T any]() Elem {
	return Elem{reflect.TypeFor[*hybrid.Array[T]](), func(rt *hybrid.Runtime, data unsafe.Pointer, shape []int) (operand, error) {
		a, err := hybrid.FromSlice(rt, unsafe.Slice((*T)(data), product(shape)), shape...)
		read := func() (any, error) {
			got := make([]T, a.Len())
			return got, a.Read(got)
		}
		return operand{a, read, func(with operand) hybrid.Call { return hybrid.Swap(a, with.array.(*hybrid.Array[T])) }}, err
	}}
}

// target is a runtime whose devices have pinned shares, which add up to 1.
type target struct {
	*hybrid.Runtime
	shares map[string]float64
}

var position = regexp.MustCompile(`\w+\.go:\d+`)

// check runs one trial through the kernel's constructor, and reports whether it
// agreed with the oracle.
func (s Suite) check(t *testing.T, on target, c Case, tr *trial, variant string) bool {
	over, where := reflect.ValueOf(c.Over), fmt.Sprintf("%s on %v %s, %v", c.Name, on.shares, variant, tr)
	in := []reflect.Value{reflect.ValueOf(tr.box())}
	operands := make([]operand, len(tr.args))
	for i, a := range tr.args {
		switch param := over.Type().In(len(in)); {
		case a.shape != nil:
			elem := s.Elems[slices.IndexFunc(s.Elems, func(e Elem) bool { return e.array == param })]
			o, err := elem.make(on.Runtime, a.before.UnsafePointer(), a.shape)
			require.NoError(t, err, where)
			defer o.array.Close()
			in, operands[i] = append(in, reflect.ValueOf(o.array)), o
		case param.Kind() == reflect.Pointer:
			in = append(in, as(param.Elem(), a.before).Addr())
		default:
			in = append(in, as(param, a.before))
		}
	}
	for range tr.results {
		in = append(in, reflect.New(over.Type().In(len(in)).Elem()))
	}
	loop, chain := fmt.Sprint("trial", tr.number), []hybrid.Call{over.Call(in)[0].Interface().(hybrid.Call)}
	if tr.swap != nil {
		chain = append(chain, operands[tr.swap[0]].swap(operands[tr.swap[1]]))
	}
	err := hybrid.NewFor(on.Runtime, loop).Repeat(t.Context(), tr.steps, chain...)

	if c.shares() && errors.Is(err, hybrid.ErrOverlap) {
		return true
	}
	if len(tr.panics) > 0 {
		ok := (errors.Is(err, hybrid.ErrFault) || errors.Is(err, hybrid.ErrRange)) && strings.Contains(err.Error(), "kernel "+c.Name+":") &&
			(tr.tight || tr.panics[position.FindString(err.Error())])
		return assert.True(t, ok, "%s: Go panics at %v, and the error is: %v", where, tr.panics, err)
	}
	if !assert.NoError(t, err, where) || !assert.False(t, tr.racy, "%s: points meet, and the call was not refused", where) {
		return false
	}
	ran := on.Report().Loop(loop).Devices
	// Points that write the same rows stay on one device.
	ok := assert.True(t, c.shares() || on.ranItsShares(ran, tr), "%s: the devices ran %+v", where, ran)
	compare := func(what string, want, got reflect.Value) {
		if difference := differ(want, got); difference != "" {
			t.Errorf("%s: %s: %s", where, what, difference)
			ok = false
		}
	}
	for i, a := range tr.args {
		if a.shape != nil {
			got, err := operands[i].read()
			require.NoError(t, err, where)
			compare(fmt.Sprint(a.name, a.shape), a.after, reflect.ValueOf(got))
		}
	}
	for i, want := range tr.results {
		compare(fmt.Sprint("result ", i+1), want, in[1+len(tr.args)+i].Elem())
	}
	return ok
}

// ranItsShares reports whether no device left its rows to another.
func (on target) ranItsShares(devices []hybrid.LoopDevice, tr *trial) bool {
	rows, rounding := float64(tr.hi[0]-tr.lo[0]), 0.0
	if len(on.shares) > 1 {
		rounding = 1
		if len(tr.grid) == 1 && len(tr.results) > 0 {
			rounding = abi.LeafLen
		}
	}
	trimmed := 0.0 // a Checker box that is one line loses its ends
	if tr.colour >= 0 {
		trimmed = 2
	}
	ran, sum := map[string]float64{}, 0.0
	for _, d := range devices {
		ran[d.ID] = float64(d.Rows) / float64(tr.steps)
		sum += ran[d.ID]
	}
	ok := rows-trimmed <= sum && sum <= rows
	for id, share := range on.shares {
		ok = ok && math.Abs(ran[id]-share*rows) <= rounding+trimmed
	}
	return ok
}
