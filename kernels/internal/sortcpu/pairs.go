package sortcpu

import (
	"context"
	"errors"
	"math/bits"

	"github.com/troika/troika/kernels/internal/sortkey"
)

// QuickPairs sorts pairs stably, with one copy of them as scratch. It packs each
// rank and its position into one word, so that no two are equal, and sorts those.
func QuickPairs[W, V sortkey.Word](ctx context.Context, p Pool, keys []W, values []V, c sortkey.Code[W]) error {
	s := pairs[W, V]{keys, values}
	if len(keys) <= 2*tiny {
		s.insertion(c)
		return nil
	}
	if uint64(len(keys)) > 1<<32 { // a position would leave no room for a 32-bit rank
		return Radix(ctx, p, keys, values, c)
	}
	packed, free, err := Scratch[int64](len(keys))
	if err != nil {
		return err
	}
	defer free()
	var held []V
	if sortkey.Bits[W]() == 64 {
		if held, free, err = Scratch[V](len(keys)); err != nil {
			return err
		}
		defer free()
	}
	return s.quick(ctx, p, c, packed, held)
}

func (s pairs[W, V]) quick(ctx context.Context, p Pool, c sortkey.Code[W], packed []int64, held []V) error {
	keys, values, n := s.keys, s.values, len(s.keys)
	if rises(keys, c, 0) {
		return nil
	}
	least, most := bounds(keys, c)
	// Ranks count up from least, and lose the low bits that do not fit.
	placeBits := bits.Len(uint(n - 1))
	dropped := max(bits.Len64(uint64(int64(most)-int64(least)))+placeBits-64, 0)
	lead := func(key W) uint64 { return uint64(int64(c.Rank(key))-int64(least)) >> (dropped & 63) }
	spread(p, n, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			packed[i] = int64(lead(keys[i])<<(placeBits&63)) | int64(i)
		}
	})
	if err := Quick(ctx, p, packed, sortkey.CodeOf[int64, uint64]()); err != nil {
		return err
	}

	place := int64(1)<<placeBits - 1
	if held == nil { // the words hold whole ranks, and have room for the values
		spread(p, n, func(lo, hi int) {
			for i, word := range packed[lo:hi] {
				keys[lo+i], packed[lo+i] = c.Key(least+W(uint64(word)>>(placeBits&63))), int64(values[word&place])
			}
		})
		narrow(p, values, packed)
		return nil
	}
	spread(p, n, func(lo, hi int) {
		for i, word := range packed[lo:hi] {
			packed[lo+i], held[lo+i] = int64(keys[word&place]), values[word&place]
		}
	})
	narrow(p, keys, packed)
	Copy(p, values, held)
	if dropped == 0 {
		return nil
	}

	// Keys that differ only in the dropped bits are in runs, which are sorted in
	// turn. Each thread takes the runs that start in its part.
	starts := make([]int, threadsFor(p, n)+1)
	for i := 1; i < len(starts); i++ {
		_, at := cut(n, len(starts)-1, i-1)
		for at = max(at, starts[i-1]); at < n && lead(keys[at]) == lead(keys[at-1]); {
			at++
		}
		starts[i] = at
	}
	errs := make([]error, len(starts)-1)
	p.Parallel(len(errs), func(part int) {
		var hi int
		for lo, end := starts[part], starts[part+1]; lo < end && errs[part] == nil; lo = hi {
			for hi = lo + 1; hi < end && lead(keys[hi]) == lead(keys[lo]); {
				hi++
			}
			if run := (pairs[W, V]{keys[lo:hi], values[lo:hi]}); hi-lo > 2*tiny {
				errs[part] = run.quick(ctx, p, c, packed[lo:hi], held[lo:hi])
			} else if hi-lo > 1 {
				run.insertion(c)
			}
		}
	})
	return errors.Join(errs...)
}

func narrow[W sortkey.Word](p Pool, dst []W, src []int64) {
	spread(p, len(src), func(lo, hi int) {
		for i, word := range src[lo:hi] {
			dst[lo+i] = W(word)
		}
	})
}

func (s pairs[W, V]) insertion(c sortkey.Code[W]) {
	for i, key := range s.keys {
		value, j := s.values[i], i
		for rank := c.Rank(key); j > 0 && c.Rank(s.keys[j-1]) > rank; j-- {
			s.keys[j], s.values[j] = s.keys[j-1], s.values[j-1]
		}
		s.keys[j], s.values[j] = key, value
	}
}
