package policy

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/troika/troika/internal/runtime/errs"
	"github.com/troika/troika/internal/runtime/tune"
	"github.com/troika/troika/optimize"
	"github.com/troika/troika/param"
)

// Ranks is what a user's tuner needs of a cluster.
type Ranks interface {
	Rank() int
	// Meetings counts the times that the ranks have met, and says whether the calling
	// goroutine was at the last.
	Meetings() (count int64, callers bool)
	// Broadcast gives every rank the words of rank 0, or the failure of any.
	Broadcast(what string, words []uint64, failure error) ([]uint64, error)
}

// On a cluster, a tuner's first iteration shows whose it is. If the ranks meet in it, they are
// all running it, and must go on with the same values: those that rank 0 chooses.
const (
	scopeUnknown = iota
	scopeRank
	scopeCluster
)

// follows reports whether another rank chooses the values.
func (t *Tuner) follows() bool { return t.scope.Load() == scopeCluster && t.policy.Ranks.Rank() != 0 }

// errUntimed ends an iteration that the search must not learn from.
var errUntimed = errors.New("the iteration is not timed")

// runOnRanks is Run for a tuner that is, or may turn out to be, the whole cluster's.
func (t *Tuner) runOnRanks(work int, f func() error) error {
	var outcome, err error
	ran, together := false, false
	iteration := func() error {
		ran = true
		together, outcome = t.callOnRanks(f)
		if t.follows() || t.scope.Load() == scopeCluster && !together {
			return errUntimed
		}
		return outcome
	}
	if t.follows() { // a call through a variable would put f, and so every run's calls, on the heap
		err = t.iterate(work, iteration)
	} else {
		err = t.runAlone(work, iteration)
	}
	if errors.Is(err, errUntimed) {
		err = outcome
	}
	if together {
		return t.reachAccord(err)
	}
	if ran && t.scope.CompareAndSwap(scopeUnknown, scopeRank) {
		t.Abide(nil)
	}
	return err
}

// callOnRanks calls f, and reports whether all ranks have. Values that are bad on one are then bad on all.
func (t *Tuner) callOnRanks(f func() error) (together bool, err error) {
	ranks := t.policy.Ranks
	before, _ := ranks.Meetings()
	err = f()
	if after, callers := ranks.Meetings(); after == before || !callers {
		return false, err
	}
	t.scope.Store(scopeCluster)
	var bad error
	if errors.Is(err, errs.ErrBadConfig) {
		bad = err
	}
	if _, anywhere := ranks.Broadcast(t.subject, nil, bad); err == nil {
		err = anywhere
	}
	return true, err
}

// An accord travels as these words, then the levels, and then the best levels.
const (
	wordHolding = iota
	wordHopeless
	accordWords
)

// reachAccord gives every rank rank 0's next values, after an iteration that has ended with an outcome.
func (t *Tuner) reachAccord(outcome error) error {
	mine, words := t.Propose(), make([]uint64, accordWords)
	if mine.Holding {
		words[wordHolding] = 1
	}
	if errors.Is(outcome, optimize.ErrAllFailed) {
		words[wordHopeless] = 1
	}
	for _, level := range slices.Concat(mine.Levels, mine.Best) {
		words = append(words, uint64(level))
	}
	words, err := t.policy.Ranks.Broadcast(t.subject, words, nil)
	if err != nil {
		return cmp.Or(outcome, err)
	}
	var levels []int
	for _, word := range words[accordWords:] {
		levels = append(levels, int(word))
	}
	t.Abide(&tune.Accord{Levels: levels[:len(mine.Levels)], Best: levels[len(mine.Levels):], Holding: words[wordHolding] == 1})
	if words[wordHopeless] == 1 && outcome != nil && !errors.Is(outcome, optimize.ErrAllFailed) {
		return fmt.Errorf("hybrid: tuner %q: %w; the last with: %w", t.Name, optimize.ErrAllFailed, outcome)
	}
	return outcome
}

// subjectOf describes a tuner's meetings, so that ranks that declare it differently get an error.
func subjectOf(name string, params []param.Any) string {
	subject := fmt.Sprintf("the end of an iteration of tuner %q", name)
	for _, p := range params {
		subject += fmt.Sprintf(", %s (%s)", p.Name(), p.Info().Values)
	}
	return subject
}
