package chain

import (
	"slices"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/runtime/footprint"
	"github.com/troika/troika/internal/runtime/memory"
)

// Varies reports whether some of the calls stand for others.
func Varies(calls []*Call) bool { return slices.ContainsFunc(calls, (*Call).varies) }

// AppendCurrent appends the calls that stand for those given at this moment.
func AppendCurrent(to []*Call, m *memory.Manager, given []*Call) []*Call {
	for _, c := range given {
		to = append(to, c.Current(m))
	}
	return to
}

// Current returns the call that stands for c at this moment.
func (c *Call) Current(m *memory.Manager) *Call {
	if c.varies() {
		return c.Source.Current(m)
	}
	return c
}

// Resolve is AppendCurrent for the start of a run, into an empty buffer.
//
// Package variables are read again only after a function. So Resolve adds an empty one after
// each call that writes such a variable, as a result, by an assignment or as a wrapped slice.
// It returns the given calls with those added, and what they stand for.
func Resolve(buffer []*Call, m *memory.Manager, given []*Call) (completed, current []*Call) {
	current = AppendCurrent(buffer, m, given)
	variables := make([]MemoryUse, 0, fewNames)
	for _, c := range current {
		for _, v := range c.Variables() {
			if !slices.Contains(variables, v) {
				variables = append(variables, v)
			}
		}
	}
	writes := func(c *Call) bool { return c.writesAny(variables) }
	if len(variables) == 0 || !slices.ContainsFunc(current, writes) {
		return given, current
	}
	reread := NewDeclaredFunc(doNothing)
	reread.Func.Run, reread.Func.Memory = doNothing, slices.Clone(variables)
	for i, c := range current {
		if completed = append(completed, given[i]); writes(c) {
			completed = append(completed, reread)
		}
	}
	return completed, AppendCurrent(current[:0], m, completed)
}

func doNothing() error { return nil }

// writesAny reports whether a call other than a function writes any of some memory.
func (c *Call) writesAny(uses []MemoryUse) bool {
	if c == nil || c.Err != nil || c.Func != nil {
		return false
	}
	overlaps := func(written *footprint.Layout) bool {
		return slices.ContainsFunc(uses, func(u MemoryUse) bool {
			l := u.Layout()
			return footprint.Shares(written, &l)
		})
	}
	for i := range c.Pointers {
		if m := c.Pointee(i); m.Write {
			if l := m.Layout(); overlaps(&l) {
				return true
			}
		}
	}
	for i, a := range c.Arrays {
		if a.Home != nil && overlaps(&a.Home.Layout) && c.writesArray(i) {
			return true
		}
	}
	return false
}

// writesArray reports whether a kernel or a swap writes one of its arrays.
func (c *Call) writesArray(i int) bool {
	k := c.Kernel
	return k == nil || k.Arrays[i].Bins || slices.ContainsFunc(k.Accesses, func(a abi.Access) bool { return a.Array == i && a.Write })
}

// AppendStandIns appends the given calls, with a function that declares the same data in place
// of each that stands for another. That is enough to order a task, and reads no variable.
func AppendStandIns(to, given []*Call) []*Call {
	for _, c := range given {
		if c.varies() {
			c = c.standIn()
		}
		to = append(to, c)
	}
	return to
}

func (c *Call) standIn() *Call {
	s := NewDeclaredFunc(doNothing)
	s.Arrays, s.Func.Run, s.Func.Memory = c.Arrays, doNothing, slices.Clip(c.Variables())
	for i := range c.Arrays {
		s.Func.Writes = append(s.Func.Writes, c.writesArray(i))
	}
	for i := range c.Pointers {
		s.Func.Memory = append(s.Func.Memory, c.Pointee(i))
	}
	return s
}
