package reduce

// AppendTo appends the subtrees that t holds to words, for another tree's MergeFrom.
func (t *Tree) AppendTo(words []uint64) []uint64 {
	words = append(words, uint64(len(t.nodes)))
	for _, n := range t.nodes {
		words = append(append(words, uint64(n.leaf)<<6|uint64(n.level&63)), t.words[n.at:][:len(t.results)]...)
	}
	return words
}

// MergeFrom adds the subtrees at the start of words, and returns the words after them.
func (t *Tree) MergeFrom(words []uint64) []uint64 {
	count, words := words[0], words[1:]
	for range count {
		t.Add(int(words[0]&63), int(words[0]>>6), words[1:])
		words = words[1+len(t.results):]
	}
	return words
}
