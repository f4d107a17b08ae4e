package sortplan

import (
	"cmp"
	"fmt"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/troika/troika/kernels/internal/sortkey"
)

// sampleItems is the most keys or lookups in a sample: several tiles, and part of another.
const sampleItems = 20011

// verify fails if a device's kernels do not give the CPU's results. A sample is no larger
// than the task, so one that was small does not vouch for a task of twice its size.
func (c *call) verify(k kernels, v Variant) error {
	n := min(c.task.items(), sampleItems)
	return k.on.Verify(k.program.Source(), fmt.Sprint(v, " ", bits.Len(uint(n))), func() (difference, err error) {
		got, want := c.task.sample(n), c.task.sample(n)
		if err := want.onHost(c.ctx, c.rt, v); err != nil {
			return nil, err
		}
		if err := got.onDevice(c.ctx, c.rt, k, v); err != nil {
			return nil, err
		}
		if difference = got.differs(want); difference != nil {
			difference = fmt.Errorf("in a sample %s (%s), %w", c.class.op, v, difference)
		}
		return difference, nil
	})
}

// randomKeys returns the same keys for the same seed. They use every bit, and some repeat.
func randomKeys[W sortkey.Word](n int, seed uint64) []W {
	keys, random := make([]W, n), rand.New(rand.NewPCG(seed, 1))
	for i := range keys {
		if keys[i] = W(random.Uint64()); i%4 == 3 {
			keys[i] = keys[random.IntN(i)]
		}
	}
	return keys
}

func firstDifference[T comparable](what string, got, want Operand[T]) error {
	for i, w := range want.Words {
		if got.Words[i] != w {
			return fmt.Errorf("%s %d is %v, not %v", what, i, got.Words[i], w)
		}
	}
	return nil
}

func (s *sorting[W, V]) sample(n int) task {
	t := &sorting[W, V]{keys: Slice(randomKeys[W](n, 1)), code: s.code}
	if s.paired() {
		t.values = Slice(randomKeys[V](n, 2))
	}
	return t
}

func (s *sorting[W, V]) differs(want task) error {
	if err := firstDifference("key", s.keys, want.(*sorting[W, V]).keys); err != nil {
		return err
	}
	return firstDifference("value", s.values, want.(*sorting[W, V]).values)
}

// sample looks for keys that are there, and for as many that are not.
func (s *Searches[W]) sample(n int) task {
	keys, wanted := randomKeys[W](n, 1), randomKeys[W](n, 2)
	copy(wanted, keys[:n/2])
	slices.SortFunc(keys, func(a, b W) int { return cmp.Compare(s.Code.Rank(a), s.Code.Rank(b)) })
	return &Searches[W]{Keys: Slice(keys), Wanted: Slice(wanted), At: Slice(make([]int, n)), Code: s.Code}
}

func (s *Searches[W]) differs(want task) error {
	return firstDifference("position", s.At, want.(*Searches[W]).At)
}
