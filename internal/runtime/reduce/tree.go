// Package reduce joins the partial results of a reduction in one fixed order,
// whichever threads and devices they come from and in whatever order they come.
package reduce

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/troika/troika/abi"
)

// Tree joins leaves 2k and 2k+1, then neighbouring pairs, and so on; a node
// with no right half is its left half. It holds only the subtrees whose
// sibling has not come, so a run of leaves takes logarithmic space.
type Tree struct {
	results []abi.Result
	ordered bool
	nodes   []node
	words   []uint64
}

// node is the join of 1<<level leaves from leaf. Its results start at words[at].
type node struct{ level, leaf, at int }

// Reset empties the tree and sets it up for a kernel's results.
func (t *Tree) Reset(results []abi.Result, ordered bool) {
	t.results, t.ordered, t.nodes, t.words = results, ordered, t.nodes[:0], t.words[:0]
}

// Add takes the results of an aligned subtree, as launch.Sink describes.
func (t *Tree) Add(level, leaf int, words []uint64) {
	t.nodes = append(t.nodes, node{level, leaf, len(t.words)})
	t.words = append(t.words, words[:len(t.results)]...)
	for n := len(t.nodes); n > 1 && (!t.ordered || siblings(t.nodes[n-2], t.nodes[n-1])); n-- {
		t.joinLast()
	}
}

func siblings(l, r node) bool {
	return l.level == r.level && l.leaf>>l.level&1 == 0 && r.leaf == l.leaf+1<<l.level
}

func (t *Tree) joinLast() {
	n := len(t.nodes)
	left, right := &t.nodes[n-2], t.nodes[n-1]
	l, r := t.words[left.at:], t.words[right.at:]
	for i, result := range slices.Backward(t.results) { // a Position needs the values as they were
		if result.Op != abi.Position {
			l[i] = join(result, l[i], r[i])
		} else if beats(t.results[i-1], r[i-1], r[i], l[i-1], l[i]) {
			l[i] = r[i]
		}
	}
	left.level++
	t.nodes, t.words = t.nodes[:n-1], t.words[:right.at]
}

// AddLeaves takes consecutive leaves from first, and overwrites words.
func (t *Tree) AddLeaves(first int, words []uint64) {
	width := len(t.results)
	for len(words) > 0 {
		level := min(bits.TrailingZeros(uint(first)), bits.Len(uint(len(words)/width))-1)
		block := words[:width<<level]
		for i, r := range slices.Backward(t.results) {
			if r.Op == abi.Position {
				block[i] = firstPosition(t.results[i-1], block[i-1:], width)
			} else {
				fold(r, block[i:], width)
			}
		}
		t.Add(level, first, block)
		first, words = first+1<<level, words[len(block):]
	}
}

// Merge adds all that other holds.
func (t *Tree) Merge(other *Tree) {
	for _, n := range other.nodes {
		t.Add(n.level, n.leaf, other.words[n.at:])
	}
}

// Total returns one word for each result, valid until the tree is next used.
func (t *Tree) Total() []uint64 {
	if len(t.nodes) == 0 {
		for _, r := range t.results {
			t.words = append(t.words, Identity(r))
		}
		return t.words
	}
	if len(t.nodes) > 1 {
		// Adding the pieces again in leaf order pairs every sibling. The old
		// entries stay where they are, before the new ones.
		slices.SortFunc(t.nodes, func(a, b node) int { return cmp.Compare(a.leaf, b.leaf) })
		all := t.nodes
		t.nodes = all[:0]
		for _, n := range all {
			t.Add(n.level, n.leaf, t.words[n.at:])
		}
		for len(t.nodes) > 1 {
			t.joinLast()
		}
	}
	return t.words[t.nodes[0].at:]
}
