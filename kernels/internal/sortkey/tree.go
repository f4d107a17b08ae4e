package sortkey

import "slices"

// NodeBytes is the size of a node of a search tree: one cache line.
const NodeBytes = 64

// Fanout returns the number of ranks in a node.
func Fanout[W Word]() int { return 8 * NodeBytes / Bits[W]() }

// Level is one level of a static B+ tree whose leaves are the sorted keys.
//
// Entry j is the rank of key (j+1)*Span-1, the last below it, or the greatest
// word if no key follows that one. A search goes from node k to child
// k*Fanout + (the number of entries below the rank sought), which exists
// whether or not the keys are in order.
type Level struct {
	Start, Len int // in words; Len is a whole number of nodes
	Span       int // keys under each entry
}

// Levels lays out the tree over n keys, root first, and returns its size in words.
func Levels[W Word](n int) (levels []Level, words int) {
	fanout := Fanout[W]()
	for span := fanout; span < n; span *= fanout {
		nodes := (n-1)/span/fanout + 1
		levels = append(levels, Level{Start: words, Len: nodes * fanout, Span: span})
		words += nodes * fanout
	}
	slices.Reverse(levels)
	return levels, words
}
