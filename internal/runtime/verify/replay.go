package verify

import (
	"math"
	"reflect"
	"slices"
	"time"
	"unsafe"
)

// The Go function is given up after this many ticks. A process that is stopped
// for a while, as by a debugger, loses only one.
const (
	tick     = 100 * time.Millisecond
	maxTicks = 20
)

// replay calls the Go function at each of s's points, until judge returns an error.
func replay(s *Sample, judge func(p *point, agrees bool) error) error {
	verdict := make(chan error, 1)
	go func() {
		err := stale("the Go function ends its goroutine")
		defer func() { verdict <- err }()
		if err = s.replayAll(judge); err == nil { // otherwise the function may have left anything in it
			s.release()
		}
	}()
	ticks := time.NewTicker(tick)
	defer ticks.Stop()
	for range maxTicks {
		select {
		case err := <-verdict:
			return err
		case <-ticks.C:
		}
	}
	if fuses {
		return nil // a loop that waits for an exact value may now miss it
	}
	return stale("the Go function does not end where the generated code does")
}

func (s *Sample) replayAll(judge func(p *point, agrees bool) error) error {
	arrays := map[bool][]*standIn{} // by whether the trial is small
	for i := range s.points {
		p := &s.points[i]
		for i := len(arrays[p.small]); i < len(s.Arrays); i++ {
			a := s.takeStandIn(&s.Kernel.Arrays[i], p.lengths[i].Len)
			defer s.releaseStandIn(a)
			arrays[p.small] = append(arrays[p.small], a)
		}
		if agrees, ran := s.replay(p, arrays[p.small]); ran {
			if err := judge(p, agrees); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Sample) replay(p *point, arrays []*standIn) (agrees, ran bool) {
	cells := s.cells[p.first:p.end]
	places := slices.Grow(s.places[:0], len(cells))[:len(cells)]
	s.places = places
	defer func() {
		for _, place := range places {
			clear(place)
		}
		clear(places)
		for _, a := range arrays {
			a.reset()
		}
	}()
	places[0] = cells[0].work()
	for i, c := range cells[1:] {
		if places[i+1] = arrays[c.array].place(c.index); places[i+1] == nil {
			return false, false
		}
		copy(places[i+1], c.before())
	}
	args, ok := s.arguments(p, arrays)
	if !ok {
		return false, false
	}
	values, panics := call(s.sig.fn, args)
	if panics || p.faults {
		// A kernel cannot reach past the length of a package's slice, as Go can.
		return panics == p.faults, panics || len(s.origin.Variables) == 0
	}
	s.storeResults(places[0], values)
	for i, c := range cells {
		for j, l := range s.leaves(&c) {
			gap, tolerance := l.gap(places[i], c.after()), 0.0
			if fuses && l.isFloat() && gap > 0 && !math.IsInf(gap, 1) {
				if tolerance = l.unit(c.after()); i < len(p.tolerance) {
					tolerance = max(tolerance, p.tolerance[i][j])
				}
			}
			if gap > noiseMargin*tolerance {
				return false, true
			}
		}
	}
	return true, true
}

// storeResults gives a word to each number that the Go function has returned.
func (s *Sample) storeResults(words []byte, values []reflect.Value) {
	for i, v := range values {
		variable := reflect.New(v.Type())
		variable.Elem().Set(v)
		for _, l := range s.sig.returned[i] {
			copy(words, l.in(unsafe.Slice((*byte)(variable.UnsafePointer()), v.Type().Size())))
			words = words[8:]
		}
	}
}

func (s *Sample) arguments(p *point, arrays []*standIn) (args []reflect.Value, ok bool) {
	args = s.args[:0]
	defer func() { s.args = args }()
	for axis := range s.Box.Rank {
		args = append(args, reflect.ValueOf(&p.at[axis]).Elem())
	}
	words := s.words(len(p.scalars) + 1) // the last parameter may be empty
	copy(words, p.scalars)
	if slices.ContainsFunc(arrays, func(a *standIn) bool { return !a.ready() }) {
		return nil, false
	}
	rest := passed{unsafe.Pointer(&words[0]), s.sig.offsets, arrays}
	for t := s.sig.fn.Type(); len(args) < t.NumIn(); {
		args = append(args, rest.take(t.In(len(args))))
	}
	return args, true
}

// passed is what is left of a call's arguments, as signature lists them.
type passed struct {
	block   unsafe.Pointer
	offsets []int
	arrays  []*standIn
}

// take returns the next argument, which is of type t.
func (p *passed) take(t reflect.Type) reflect.Value {
	if pointsToRecord(t) {
		return p.take(t.Elem()).Addr().Convert(t)
	}
	if isRecord(t) {
		record := reflect.New(t)
		for f := range t.Fields() {
			if f.Name != "_" { // an unexported field can be set only through its address
				reflect.NewAt(f.Type, unsafe.Add(record.UnsafePointer(), f.Offset)).Elem().Set(p.take(f.Type))
			}
		}
		return record.Elem()
	}
	offset := p.offsets[0]
	p.offsets = p.offsets[1:]
	switch {
	case offset < 0:
		root := &p.arrays[0].root
		p.arrays = p.arrays[1:]
		return reflect.NewAt(t, unsafe.Pointer(root)).Elem()
	case t.Kind() == reflect.Pointer:
		return reflect.NewAt(t.Elem(), unsafe.Add(p.block, offset)).Convert(t)
	}
	return reflect.NewAt(t, unsafe.Add(p.block, offset)).Elem()
}

func call(fn reflect.Value, args []reflect.Value) (values []reflect.Value, panics bool) {
	defer func() { panics = recover() != nil }()
	if fn.Type().IsVariadic() {
		return fn.CallSlice(args), false
	}
	return fn.Call(args), false
}
