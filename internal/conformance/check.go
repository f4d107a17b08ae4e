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
	make  func(rt *hybrid.Runtime, data unsafe.Pointer, shape []int) (array io.Closer, read func() (any, error), err error)
}

// ElemOf returns the Elem of T.
func ElemOf[T any]() Elem {
	return Elem{reflect.TypeFor[*hybrid.Array[T]](), func(rt *hybrid.Runtime, data unsafe.Pointer, shape []int) (io.Closer, func() (any, error), error) {
		a, err := hybrid.FromSlice(rt, unsafe.Slice((*T)(data), product(shape)), shape...)
		return a, func() (any, error) {
			got := make([]T, a.Len())
			return got, a.Read(got)
		}, err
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
	reads := make([]func() (any, error), len(tr.args))
	for i, a := range tr.args {
		switch param := over.Type().In(len(in)); {
		case a.shape != nil:
			elem := s.Elems[slices.IndexFunc(s.Elems, func(e Elem) bool { return e.array == param })]
			array, read, err := elem.make(on.Runtime, a.before.UnsafePointer(), a.shape)
			require.NoError(t, err, where)
			defer array.Close()
			in, reads[i] = append(in, reflect.ValueOf(array)), read
		case param.Kind() == reflect.Pointer:
			in = append(in, as(param.Elem(), a.before).Addr())
		default:
			in = append(in, as(param, a.before))
		}
	}
	for range tr.results {
		in = append(in, reflect.New(over.Type().In(len(in)).Elem()))
	}
	loop := fmt.Sprint("trial", tr.number)
	err := hybrid.NewFor(on.Runtime, loop).Run(t.Context(), over.Call(in)[0].Interface().(hybrid.Call))

	if len(tr.panics) > 0 {
		ok := (errors.Is(err, hybrid.ErrFault) || errors.Is(err, hybrid.ErrRange)) && strings.Contains(err.Error(), "kernel "+c.Name+":") &&
			(tr.tight || tr.panics[position.FindString(err.Error())])
		return assert.True(t, ok, "%s: Go panics at %v, and the error is: %v", where, tr.panics, err)
	}
	if !assert.NoError(t, err, where) {
		return false
	}
	ran := on.Report().Loop(loop).Devices
	ok := assert.True(t, on.ranItsShares(ran, tr), "%s: the devices ran %+v", where, ran)
	compare := func(what string, want, got reflect.Value) {
		if difference := differ(want, got); difference != "" {
			t.Errorf("%s: %s: %s", where, what, difference)
			ok = false
		}
	}
	for i, a := range tr.args {
		if a.shape != nil {
			got, err := reads[i]()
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
		if len(tr.grid) == 1 {
			rounding = abi.LeafLen
		}
	}
	trimmed := 0.0 // a Checker box that is one line loses its ends
	if tr.colour >= 0 {
		trimmed = 2
	}
	ran, sum := map[string]float64{}, 0.0
	for _, d := range devices {
		ran[d.ID] = float64(d.Rows)
		sum += ran[d.ID]
	}
	ok := rows-trimmed <= sum && sum <= rows
	for id, share := range on.shares {
		ok = ok && math.Abs(ran[id]-share*rows) <= rounding+trimmed
	}
	return ok
}
