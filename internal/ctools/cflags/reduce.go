package cflags

import (
	"cmp"
	"context"
	"errors"
	"slices"
)

// reduce drops the flags that the champion does not need, by group testing: a group that
// can go costs one evaluation, and one that cannot is halved. Every comparison is with the
// champion itself, so small losses cannot add up.
func (s *search) reduce(ctx context.Context) (winner config, minimal bool, err error) {
	winner = s.best().Config
	var minor, major []move
	// With the unlikely flags side by side, whole groups of them go at once.
	byWeight := slices.SortedStableFunc(slices.Values(s.knobs), func(a, b knob) int { return cmp.Compare(a.weight, b.weight) })
	for _, k := range byWeight {
		switch {
		case winner[k.name] == "":
		case k.weight > 0:
			minor = append(minor, move{Knob: k.name})
		default:
			major = append(major, move{Knob: k.name})
		}
	}
	queue := [][]move{minor}
	for _, m := range major {
		queue = append(queue, []move{m})
	}
	for ; len(queue) > 0; queue = queue[1:] {
		group := queue[0]
		t, err := s.try(ctx, winner.with(group...), nil, true)
		switch {
		case errors.Is(err, errSpent):
			return winner, false, nil
		case err != nil:
			return nil, false, err
		case t.Fault == "" && t.Score <= s.best().Score*harmless:
			winner = t.Config
		case len(group) > 1:
			// Large groups go first, so that a budget that runs out has removed the most.
			queue = append(queue, group[:len(group)/2], group[len(group)/2:])
			slices.SortStableFunc(queue[1:], func(a, b []move) int { return len(b) - len(a) })
		}
	}
	return winner, true, nil
}
