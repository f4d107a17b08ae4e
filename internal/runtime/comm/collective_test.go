package comm

import (
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
)

// Some ranks have no words, and the later ones have more than fit the first phase.
func TestGather(t *testing.T) {
	for ranks := 1; ranks <= 2*radix*radix+1; ranks++ {
		want := make([][]uint64, ranks)
		for rank := range want {
			want[rank] = slices.Repeat([]uint64{uint64(rank)}, rank%3*rank)
		}
		var all sync.WaitGroup
		for rank, n := range Loopback(ranks) {
			all.Go(func() {
				got, err := Gather(n, want[rank])
				assert.NoError(t, err)
				assert.Equal(t, want, got, "rank %d of %d", rank, ranks)
			})
		}
		all.Wait()
	}
}
