package ranks

import (
	"cmp"
	"slices"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/runtime/comm"
	"github.com/troika/troika/internal/runtime/execute/bins"
	"github.com/troika/troika/internal/runtime/execute/work"
	"github.com/troika/troika/internal/runtime/memory"
)

// notListed stands for the number of a rank's terms when it has sums instead.
const notListed = ^uint64(0)

// settle ends a call that accumulates, of which this rank has run its part with some outcome.
// err is the same on every rank, and failure is this one's alone.
func (r *run) settle(p *work.Piece, outcome error) (failure, err error) {
	var words []uint64
	if outcome == nil {
		words, outcome = describeSums(p)
	}
	all, err := r.meet(named("the end of an accumulation"), words, outcome)
	if err != nil {
		return nil, err
	}
	for i := range p.Sums {
		a := &p.Sums[i]
		s := p.Stores[a.Array]
		terms, listers := takeTerms(all)
		if listers == r.size {
			r.adoptTerms(a, s, terms)
			continue
		}
		if listers > 0 { // they have made no room
			if _, err := r.meet(named("room for sums"), nil, a.ProvideJoined()); err != nil {
				return nil, err
			}
		}
		if err := a.Share(func(block []int64, merge func(into, from []int64)) error { return comm.Reduce(r.network, block, merge) }); err != nil {
			return nil, r.lose(err)
		}
		failure = cmp.Or(failure, r.Replicate(s))
	}
	return p.Sums.Settle(p.Op.Op, p.Stores, failure), nil
}

// describeSums returns, for each array, the number of this rank's terms and the terms, or else
// notListed. It then makes room for the other ranks' sums. The rank may have had no points.
func describeSums(p *work.Piece) (words []uint64, err error) {
	_, err = p.Sums.Provide(p.Op.Op, 0, 1)
	for i := 0; i < len(p.Sums) && err == nil; i++ {
		if a := &p.Sums[i]; a.AllListed() {
			terms := a.Listed()
			words = append(words, uint64(len(terms)))
			for _, t := range terms {
				words = append(words, uint64(t.Bin), t.Word)
			}
		} else {
			words, err = append(words, notListed), a.ProvideJoined()
		}
	}
	return words, err
}

// takeTerms takes one array's part from the start of each rank's words, and counts the ranks that have listed theirs.
func takeTerms(all [][]uint64) (terms []abi.Term, listers int) {
	for rank, words := range all {
		n := words[0]
		if all[rank] = words[1:]; n == notListed {
			continue
		}
		for pair := range slices.Chunk(words[1:][:2*n], 2) {
			terms = append(terms, abi.Term{Bin: int(pair[0]), Word: pair[1]})
		}
		all[rank], listers = words[1+2*n:], listers+1
	}
	return terms, listers
}

// adoptTerms has this rank settle all the terms that fall in its own rows, so that no row moves.
func (r *run) adoptTerms(a *bins.Accumulator, s *memory.Store, terms []abi.Term) {
	d, rows := &s.Spread, allRows(s)
	if !d.Everywhere() {
		if rows = d.Held[r.self]; d.Partial != nil {
			rows = rows.Union(d.Partial[r.self])
		}
	}
	a.Adopt(terms, d.Axis, rows)
}
