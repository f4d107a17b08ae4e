package pool

import (
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
)

type counter struct {
	runs []int
	busy [8]atomic.Bool
	t    *testing.T
}

func (c *counter) Chunk(thread, chunk int) {
	assert.False(c.t, c.busy[thread].Swap(true))
	c.runs[chunk]++
	c.busy[thread].Store(false)
}

// The bubble also proves that idle workers sleep and that Close ends them.
func TestEveryChunkRunsOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var p Pool
		defer p.Close()
		var callers sync.WaitGroup
		for caller := range 4 {
			callers.Go(func() {
				var team Team
				c := &counter{runs: make([]int, 1+caller*13), t: t}
				for i := range 300 {
					team.Run(&p, 8, 1+i%8, len(c.runs), c)
				}
				for _, n := range c.runs {
					assert.Equal(t, 300, n)
				}
			})
		}
		callers.Wait()
		synctest.Wait()
	})
}
