// Package depend orders tasks by the data that they read and write, so that
// any run in that order equals running them one by one. It has no locks.
package depend

import (
	"math"
	"slices"
)

// Graph holds the unfinished tasks. The zero value is ready.
type Graph[T any] struct {
	last    uint64
	free    []*Node[T]
	regions regions[T]
}

// Node is a task. It is reused once it has finished.
type Node[T any] struct {
	Task T

	number uint64 // in order of addition; 0 once it has finished
	waits  int
	next   []*Node[T]
	uses   []use[T]
}

type use[T any] struct {
	*Datum[T]
	write bool
}

// ref is a node as long as its number is unchanged, so that finishing need not
// search for the references to it.
type ref[T any] struct {
	node   *Node[T]
	number uint64
}

func (r ref[T]) gone() bool { return r.node == nil || r.node.number != r.number }

// Datum is something that tasks read and write. The zero value is ready.
type Datum[T any] struct {
	writer   ref[T]
	readers  []ref[T] // since the writer
	users    int
	failure  *Failure
	exists   func() bool // if not nil, whether the memory that failure marks has not been freed
	overlaps []*Datum[T]
}

// Users counts the uses by unfinished tasks.
func (d *Datum[T]) Users() int { return d.users }

// Written reports whether an unfinished task writes any of the datum.
func (d *Datum[T]) Written() bool {
	return !d.writer.gone() || slices.ContainsFunc(d.overlaps, func(other *Datum[T]) bool { return !other.writer.gone() })
}

// Failure marks the data that failed tasks were to write.
type Failure struct {
	Cause error
	until uint64 // the last task that it stops
}

// NewFailure returns a failure that stops tasks until it is forgiven.
func NewFailure(cause error) *Failure { return &Failure{cause, math.MaxUint64} }

// Forgive lets the tasks added from now on use the data that f marks.
func (g *Graph[T]) Forgive(f *Failure) { f.until = g.last }

// Add returns a new task, whose every [Node.Use] must come before the next Add.
func (g *Graph[T]) Add() *Node[T] {
	var n *Node[T]
	if last := len(g.free) - 1; last >= 0 {
		n, g.free = g.free[last], g.free[:last]
	} else {
		n = new(Node[T])
	}
	g.last++
	n.number = g.last
	return n
}

// Use orders n after the earlier tasks whose use of d conflicts with its own.
func (n *Node[T]) Use(d *Datum[T], write bool) {
	n.follow(d, write)
	for _, other := range d.overlaps {
		n.follow(other, write)
	}
	n.uses = append(n.uses, use[T]{d, write})
	d.users++
	if write {
		d.writer, d.readers = ref[T]{n, n.number}, d.readers[:0]
		return
	}
	if len(d.readers) == cap(d.readers) {
		d.readers = slices.DeleteFunc(d.readers, ref[T].gone)
		d.readers = slices.Grow(d.readers, len(d.readers)+1)
	}
	d.readers = append(d.readers, ref[T]{n, n.number})
}

func (n *Node[T]) follow(d *Datum[T], write bool) {
	if d.users == 0 {
		d.readers = d.readers[:0]
		return
	}
	n.after(d.writer)
	for i := 0; i < len(d.readers) && write; i++ {
		n.after(d.readers[i])
	}
}

func (n *Node[T]) after(r ref[T]) {
	if r.gone() || r.node == n {
		return
	}
	if next := r.node.next; len(next) == 0 || next[len(next)-1] != n {
		r.node.next = append(next, n)
		n.waits++
	}
}

// Ready reports whether every task that n follows has finished.
func (n *Node[T]) Ready() bool { return n.waits == 0 }

// Stopped returns the failure, if any, that marks data of a task that is ready.
// The answer does not depend on whether n was added before the failure or after.
func (n *Node[T]) Stopped() *Failure {
	for _, u := range n.uses {
		if u.stops(n.number) {
			return u.failure
		}
		for _, other := range u.overlaps {
			if other.stops(n.number) {
				return other.failure
			}
		}
	}
	return nil
}

func (d *Datum[T]) stops(number uint64) bool {
	return d.failure != nil && number <= d.failure.until && (d.exists == nil || d.exists())
}

// MarkWhile has a failure mark the datum only while its memory exists, since other data may
// then take the address.
func (d *Datum[T]) MarkWhile(exists func() bool) { d.exists = exists }

// Finish removes a task that was ready, and appends those that now are. A
// failure, if not nil, marks what the task was to write.
func (g *Graph[T]) Finish(n *Node[T], failure *Failure, ready []*Node[T]) []*Node[T] {
	for _, u := range n.uses {
		if u.users--; u.write && failure != nil {
			u.failure = failure
		}
	}
	for _, next := range n.next {
		if next.waits--; next.waits == 0 {
			ready = append(ready, next)
		}
	}
	if cap(n.next) > keptLinks {
		n.next = nil
	}
	var none T
	n.Task, n.number, n.next, n.uses = none, 0, n.next[:0], n.uses[:0]
	g.free = append(g.free, n)
	return ready
}

// keptLinks bounds what a node keeps for its next task. Without a bound, every
// node would in time have room for the most successors that any task has had.
const keptLinks = 16
