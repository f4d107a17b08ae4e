package ranks

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/troika/troika/internal/runtime/speed"
)

func TestLatencyLengthensRoundsAndDeepensHalos(t *testing.T) {
	for _, c := range []struct {
		name                 string
		meeting, step, round float64
		depth                int
	}{
		{"not yet timed", 0, 1e-4, shortestRound, 8},
		{"shared memory", 20e-6, 1e-6, shortestRound, 8},
		{"long steps hide an exchange", 0.5e-3, 1e-2, 50e-3, 8},
		{"short steps do not", 1e-3, 1e-4, longestRound, 64},
		{"across the world", 0.2, 1e-4, longestRound, maxDepth},
	} {
		l := latency{speed.From(c.meeting)}
		assert.InDelta(t, c.round, l.roundSeconds(), 1e-9, c.name)
		assert.Equal(t, c.depth, l.deepen(8, c.step), c.name)
	}
}
