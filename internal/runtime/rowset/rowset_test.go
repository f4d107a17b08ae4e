package rowset

import (
	"math/bits"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAgreesWithBitSets(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	from := func(mask uint32) Set {
		var s Set
		for _, i := range r.Perm(32) {
			s = s.With(i, i+int(mask>>i&1))
		}
		return s
	}
	for range 2000 {
		a, b := r.Uint32()|r.Uint32(), r.Uint32()&r.Uint32()
		require.Equal(t, from(a|b), from(a).Union(from(b)))
		require.Equal(t, from(a&^b), from(a).Minus(from(b)))
		require.Equal(t, from(a&b), from(a).Intersect(from(b)))
		require.Equal(t, bits.OnesCount32(a), from(a).Len())
		require.Equal(t, Range{bits.TrailingZeros32(a), bits.Len32(a)}, from(a).Hull())
	}
}
