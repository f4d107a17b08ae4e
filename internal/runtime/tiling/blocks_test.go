package tiling

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/internal/runtime/footprint"
)

// inBlocks holds back the boxes of a tile, and then runs them block by block.
type inBlocks struct {
	shifted
	blocks *Blocks
	stages []int
	boxes  []footprint.Box
	cut    int // boxes that lay in several blocks
}

func (q *inBlocks) axis(stage int) *Axis { return &q.model.stages[stage+q.by].Place.Axes[BlockAxis] }

func (q *inBlocks) Visit(stage int, b *footprint.Box) {
	x := q.axis(stage)
	whole := q.blocks.Width == 0 || x.Num != x.Den
	if whole || len(q.stages) > 0 && stage <= slices.Max(q.stages) {
		q.flush()
	}
	if whole {
		q.shifted.Visit(stage, b)
		return
	}
	q.stages, q.boxes = append(q.stages, stage), append(q.boxes, *b)
}

func (q *inBlocks) flush() {
	const farthest = 2000
	for from := -farthest; len(q.stages) > 0 && from < farthest; from += q.blocks.Width {
		for i, stage := range q.stages {
			x, box, lag := q.axis(stage), q.boxes[i], q.blocks.Lags[stage]
			first, end := x.Positions(&box)
			lo, hi := max(first, from-lag), min(end, from+q.blocks.Width-lag)
			if lo >= hi {
				continue
			}
			if x.Loop >= 0 {
				box.Lo[x.Loop], box.Hi[x.Loop] = x.Index(lo), x.Index(hi)
			}
			if lo > first {
				q.cut++
			}
			q.shifted.Visit(stage, &box)
		}
	}
	q.stages, q.boxes = nil, nil
}

func TestRandomChainsMatchInBlocks(t *testing.T) {
	r := rand.New(rand.NewPCG(9, 10))
	trials, cut := 200, 0
	if testing.Short() {
		trials = 40
	}
	for trial := range trials {
		m, cells := randomModel(r)
		g := m.repeat(1 + r.IntN(4))
		want := m.stepByStep(cells)
		var s Schedule
		var w Sweeper
		for done := 0; done < len(m.stages); {
			shape := Shape{Threads: 1 + r.IntN(3), Rows: 1 + r.IntN(5), Points: 500 + r.IntN(5000)}
			n := s.Build(g, m.stages[done:], shape)
			q := &inBlocks{shifted: shifted{m, done}, blocks: new(Blocks)}
			q.blocks.Plan(g, m.stages[done:done+n], shape.Rows, 1+r.IntN(100))
			for _, pieces := range s.Phases {
				for _, i := range r.Perm(len(pieces)) {
					w.Sweep(&s, &pieces[i], q)
					q.flush()
				}
			}
			done, cut = done+n, cut+q.cut
		}
		require.True(t, slices.EqualFunc(want, m.memory, slices.Equal), "trial %d", trial)
	}
	assert.Greater(t, cut, 10*trials)
}
