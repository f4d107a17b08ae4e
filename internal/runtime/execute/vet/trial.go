package vet

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/runtime/execute/split"
	"github.com/troika/troika/internal/runtime/execute/work"
	"github.com/troika/troika/internal/runtime/launch"
	"github.com/troika/troika/internal/runtime/rowset"
	"github.com/troika/troika/internal/runtime/sample"
)

const (
	// largeInput is the bytes from which an array that is only read is used where it lies.
	largeInput = 32 << 20
	// maxFusedBytes bounds the sample of a fused program, which a run can do without.
	maxFusedBytes = 256 << 20
)

// integerLimits bound the random integers of each attempt. The first may be too large for indices.
var integerLimits = []int{128, 2}

// trial is some pieces, and the data that they start from.
type trial struct {
	*check
	pieces []work.Piece
	// By store, each in one or the other.
	given   sample.Sample
	inPlace []*sample.Array
}

// compare runs pieces on the device and the CPU, from the real data and then from random data.
func (c *check) compare(pieces []work.Piece) error {
	t, err := c.newTrial(pieces)
	defer t.free()
	if err != nil {
		return err
	}
	if _, err := t.compare(t.given); err != nil || !endOnAnyData(pieces) {
		return err
	}
	for _, limit := range integerLimits {
		if ran, err := t.compareScrambled(limit); ran || err != nil {
			return err
		}
	}
	return nil
}

// newTrial copies the rows that pieces touch, as the device has them now.
func (c *check) newTrial(pieces []work.Piece) (t *trial, err error) {
	stores := c.Split.Stores
	t = &trial{check: c, pieces: pieces, given: make(sample.Sample, len(stores)), inPlace: make([]*sample.Array, len(stores))}
	touched, bytes := c.Split.Touched(pieces, false), 0
	for _, p := range pieces {
		for arg, id := range p.IDs {
			if c.scale == nil && len(touched[id]) == 0 || t.given[id] != nil || t.inPlace[id] != nil {
				continue
			}
			a := &sample.Array{
				Name: p.Kernel.Arrays[arg].Name, Elem: p.Arrays[arg].Elem,
				Store: stores[id].Store, Axis: stores[id].Axis, Rows: touched[id],
			}
			written := slices.ContainsFunc(c.Split.Parts, func(part split.Part) bool { return len(part.Owns[id]) > 0 })
			if c.scale == nil && !written && a.Bytes() >= largeInput {
				t.inPlace[id], err = a, a.Store.Pull(a.Rows)
			} else if t.given[id], err = c.blank(a); err == nil {
				if bytes += t.given[id].Bytes(); bytes > maxFusedBytes && c.program.Jobs > 1 {
					return t, errOtherProgram
				}
				err = c.fill(t.given[id], id)
			}
			if err != nil {
				return t, err
			}
		}
	}
	return t, nil
}

// blank returns a scratch array for some rows or, in a miniature, for the whole of a smaller array.
func (c *check) blank(a *sample.Array) (*sample.Array, error) {
	if c.scale == nil {
		return a.Blank()
	}
	shape := a.Store.Len
	c.scale.all(shape[:a.Store.Rank])
	a.Rows = rowset.Of(0, shape[a.Axis])
	return a.BlankOf(shape)
}

// fill copies the device's rows of a store to the same indices of a scratch array.
func (c *check) fill(a *sample.Array, id int) error {
	s, rows := c.Split.Stores[id].Store, a.Rows.Intersect(c.Split.Parts[c.On.Site].Needs[id])
	return s.Salvage(a.Store, c.On, rows, rows)
}

func (t *trial) free() { t.given.Free() }

func (t *trial) clone(s sample.Sample) (clone sample.Sample, err error) {
	clone = make(sample.Sample, len(s))
	for i := 0; i < len(s) && err == nil; i++ {
		if s[i] != nil {
			clone[i], err = s[i].Copy(t.Memory)
		}
	}
	return clone, err
}

func (t *trial) compareScrambled(limit int) (ran bool, err error) {
	start, err := t.clone(t.given)
	defer start.Free()
	if err != nil {
		return false, err
	}
	random := rand.New(rand.NewPCG(1, 2))
	for _, a := range start {
		if a != nil {
			a.Scramble(random, limit)
		}
	}
	return t.compare(start)
}

// compare runs the pieces on both sides from some data. It reports false if the CPU faults,
// after which results mean nothing.
func (t *trial) compare(start sample.Sample) (ran bool, err error) {
	want, err := t.clone(start)
	defer want.Free()
	if err != nil {
		return false, err
	}
	expected, err := t.runOnHost(want)
	if err != nil || expected.faulted {
		return false, err
	}
	got, err := t.clone(start)
	defer got.Free()
	if err != nil {
		return false, err
	}
	found, err := t.runOnDevice(got)
	if fault, ok := errors.AsType[*launch.Fault](err); ok {
		return true, errMismatch{fmt.Errorf("it finds a fault that is not there (%s)", fault.Error())}
	}
	if err != nil {
		return false, err
	}
	if err := t.lasting(got).Differs(t.lasting(want), 0); err != nil {
		return true, errMismatch{err}
	}
	if err := t.differs(found, expected); err != nil {
		return true, errMismatch{err}
	}
	t.telling = t.telling || !t.readsZeros(start)
	return true, nil
}

// lasting returns a sample less the temporary arrays that a fused program need not store.
func (t *trial) lasting(s sample.Sample) sample.Sample {
	s = slices.Clone(s)
	for i := 0; i < t.program.Jobs && t.program.Jobs > 1; i++ {
		for arg, id := range t.pieces[i].IDs {
			if t.Jobs[i].Spends(arg) {
				s[id] = nil
			}
		}
	}
	return s
}

// readsZeros reports whether some input is all zeros. An array that is updated counts as
// one only if there is no other, since a running total often starts at zero.
func (t *trial) readsZeros(start sample.Sample) bool {
	var inputs, updated []*sample.Array
	written := map[int]bool{}
	for _, p := range t.pieces {
		for arg, id := range p.IDs {
			written[id] = written[id] || p.Facts.Writes[arg]
		}
	}
	for i, p := range t.pieces[:t.program.Jobs] {
		if t.carried.loadsZero(&t.Jobs[i]) {
			return true
		}
		for arg, id := range p.IDs {
			a := start[id]
			if a == nil {
				a = t.inPlace[id]
			}
			switch {
			case a == nil || !slices.ContainsFunc(p.Kernel.Accesses, func(x abi.Access) bool { return x.Array == arg && !x.Write }):
			case !written[id]:
				inputs = append(inputs, a)
			default:
				updated = append(updated, a)
			}
		}
	}
	if len(inputs) > 0 {
		return slices.ContainsFunc(inputs, (*sample.Array).Zero)
	}
	return len(updated) > 0 && !slices.ContainsFunc(updated, func(a *sample.Array) bool { return !a.Zero() })
}
