package main

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/bits"
	"slices"
	"strings"
)

const (
	word       = 8  // bytes that the filter loads at once
	filterBits = 18 // of a hash
)

// matcher finds any of a set of patterns. A table of hashes of their first
// bytes rules out most positions, and a trie decides the rest.
type matcher struct {
	count, longest int
	only           []byte // the pattern, if there is just one
	mask           uint64 // the bytes of a word that every pattern has
	filter         *[1 << filterBits]bool
	root           node
}

// node is a node of a trie whose edges are strings.
type node struct {
	edge     string
	ends     bool   // a pattern ends here
	labels   string // the first byte of each child's edge
	children []node
}

func newMatcher(patterns []string) *matcher {
	patterns = slices.Compact(slices.Sorted(slices.Values(patterns)))
	m := &matcher{count: len(patterns)}
	shortest := word
	for _, p := range patterns {
		shortest, m.longest = min(shortest, len(p)), max(m.longest, len(p))
	}
	if m.count == 1 {
		m.only = []byte(patterns[0])
		return m
	}
	m.mask, m.filter, m.root = ^uint64(0)>>(64-8*shortest), new([1 << filterBits]bool), trie(patterns, 0)
	for _, p := range patterns {
		var head [word]byte
		copy(head[:], p)
		m.filter[hash(head[:], m.mask)] = true
	}
	return m
}

// kind groups the matchers that run at about one speed.
func (m *matcher) kind() string {
	return fmt.Sprintf("search for under 2^%d patterns by %d bytes", bits.Len(uint(m.count)), bits.Len64(m.mask)/8)
}

func hash(text []byte, mask uint64) uint64 {
	return (binary.LittleEndian.Uint64(text) & mask) * 0x9e3779b97f4a7c15 >> (64 - filterBits)
}

// trie builds the node for sorted, distinct patterns that agree up to depth.
func trie(patterns []string, depth int) node {
	first, last := patterns[0], patterns[len(patterns)-1]
	end := depth
	for end < len(first) && first[end] == last[end] {
		end++
	}
	n := node{edge: first[depth:end], ends: end == len(first)}
	if n.ends {
		patterns = patterns[1:]
	}
	for len(patterns) > 0 {
		same := 1
		for same < len(patterns) && patterns[same][end] == patterns[0][end] {
			same++
		}
		n.labels += patterns[0][end : end+1]
		n.children = append(n.children, trie(patterns[:same], end))
		patterns = patterns[same:]
	}
	return n
}

// next returns the first match in text that starts in text[from:to], and the
// longest there. Its length is 0 if there is none.
func (m *matcher) next(text []byte, from, to int) (at, length int) {
	if m.only != nil {
		if i := bytes.Index(text[from:], m.only); i >= 0 && from+i < to {
			return from + i, len(m.only)
		}
		return 0, 0
	}
	for at = from; at < to; at++ {
		if at = m.skip(text, at); at < to {
			if length = m.root.longest(text[at:]); length > 0 {
				break
			}
		}
	}
	return at, length
}

// skip returns the first position from at that the filter cannot rule out.
func (m *matcher) skip(text []byte, at int) int {
	filter, mask := m.filter, m.mask
	for ; at+word+4 <= len(text); at += 4 {
		t := (*[word + 4]byte)(text[at:])
		switch {
		case filter[hash(t[:], mask)]:
			return at
		case filter[hash(t[1:], mask)]:
			return at + 1
		case filter[hash(t[2:], mask)]:
			return at + 2
		case filter[hash(t[3:], mask)]:
			return at + 3
		}
	}
	return at
}

// longest returns the length of the longest pattern that text starts with.
func (n *node) longest(text []byte) (length int) {
	for depth := 0; len(text)-depth >= len(n.edge) && string(text[depth:depth+len(n.edge)]) == n.edge; {
		if depth += len(n.edge); n.ends {
			length = depth
		}
		if depth == len(text) {
			break
		}
		i := strings.IndexByte(n.labels, text[depth])
		if i < 0 {
			break
		}
		n = &n.children[i]
	}
	return length
}
