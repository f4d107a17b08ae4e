package sortgpu

import (
	"unsafe"

	"github.com/troika/troika/device"
	"github.com/troika/troika/kernels/internal/sortkey"
)

// Lookups is at least one search: At is to hold where each of Wanted belongs in Keys.
type Lookups struct {
	Keys, Wanted, At device.Buffer
	Nodes            device.Buffer // of a tree that is already built, if any
	N, Count         int           // keys, and searches
}

func (r *Run[W]) search(name string, l Lookups, more ...any) error {
	r.launch(name, r.across(l.Count), append([]any{l.Keys, int64(l.N), l.Wanted, l.At, int64(l.Count)}, more...)...)
	return r.wait()
}

// Binary is binary search.
func (r *Run[W]) Binary(l Lookups) error { return r.search("search_binary", l) }

// Interpolation is interpolation search, which ends as a binary one if it must.
func (r *Run[W]) Interpolation(l Lookups) error {
	return r.search("search_interpolation", l, sortkey.Guesses(l.N))
}

// Tree descends the nodes that [sortkey.Levels] lays out, which it builds if it must.
func (r *Run[W]) Tree(l Lookups) error {
	levels, words := sortkey.Levels[W](l.N)
	if len(levels) == 0 {
		return r.Binary(l)
	}
	nodes := l.Nodes
	if nodes == nil {
		nodes = r.scratch(words * r.Program.KeyBits / 8)
		for _, level := range levels {
			r.launch("search_build", r.across(level.Len), l.Keys, int64(l.N), nodes, int64(level.Start), int64(level.Len), int64(level.Span))
		}
	}
	table := r.scratch(len(levels) * int(unsafe.Sizeof(levels[0])))
	upload(r, table, levels)
	return r.search("search_tree", l, nodes, table, len(levels))
}
