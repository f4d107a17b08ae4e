package gate

import (
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
)

func TestAWriterIsAlone(t *testing.T) {
	var m Mutex
	var inside atomic.Int64
	var all sync.WaitGroup
	closed := make(chan struct{})
	close(closed)
	for seed := range uint64(8) {
		all.Go(func() {
			r := rand.New(rand.NewPCG(seed, 1))
			for range 5000 {
				mode, done := []Mode{Read, Read, Write}[r.IntN(3)], []chan struct{}{nil, closed}[r.IntN(2)]
				if !m.Acquire(mode, done) {
					continue
				}
				holders := Mode(inside.Add(int64(mode)))
				assert.True(t, holders == Write || holders%Read == 0 && mode == Read)
				if r.IntN(4) == 0 {
					runtime.Gosched()
				}
				inside.Add(-int64(mode))
				m.Release(mode)
			}
		})
	}
	all.Wait()
	assert.Zero(t, m.state.Load())
}

func TestReadersWaitBehindAWriterUntilItGivesUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var m Mutex
		var read atomic.Bool
		giveUp := make(chan struct{})
		m.Acquire(Read, nil)
		go func() { assert.False(t, m.Acquire(Write, giveUp)) }()
		synctest.Wait()
		go func() { read.Store(m.Acquire(Read, nil)) }()
		synctest.Wait()
		assert.False(t, read.Load())
		close(giveUp)
		synctest.Wait()
		assert.True(t, read.Load())
	})
}
