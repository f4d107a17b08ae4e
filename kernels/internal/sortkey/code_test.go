package sortkey

import (
	"cmp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/internal/testsupport/sortdata"
)

func checkCode[W Word, K sortdata.Key](t *testing.T) {
	c, keys := CodeOf[W, K](), sortdata.Keys[K](sortdata.Sentinels, 300, 1)
	words := Words[W](keys)
	for i, a := range words {
		require.Equal(t, a, c.Key(c.Rank(a)))
		for j, b := range words {
			less := cmp.Less(keys[i], keys[j])
			if less && c.Rank(a) >= c.Rank(b) || less != (c.Rank(a) < c.Sought(b)) {
				t.Fatalf("%T %v (%#x) and %v (%#x) are out of order", keys[i], keys[i], a, keys[j], b)
			}
		}
	}
}

func TestRanksFollowCompare(t *testing.T) {
	checkCode[int32, int32](t)
	checkCode[int32, uint32](t)
	checkCode[int32, float32](t)
	checkCode[int64, int64](t)
	checkCode[int64, uint64](t)
	checkCode[int64, float64](t)
}
