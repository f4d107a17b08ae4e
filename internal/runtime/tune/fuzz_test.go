package tune

import (
	"encoding/json"
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/internal/io/store"
	"github.com/troika/troika/param"
)

// Whatever record is stored, a tuner keeps to legal values and its state can be reported.
func FuzzRecord(f *testing.F) {
	for _, seed := range []string{
		`{"version":1,"domains":["1 to 8"],"best":["4"],"cost":0.01,"gain":2,"settled":true}`,
		`{"version":1,"domains":["1 to 8"],"best":["4"],"cost":-1,"gain":0,"settled":true}`,
		`{"version":1,"best":["2"],"cost":1,"gain":1e-300,"tried":[{"values":["3"],"ratio":1e300},{"values":["9"]},{"values":["7"],"ratio":2},{}]}`,
		`{"version":1,"best":["7"]}`, `[]`,
	} {
		f.Add([]byte(seed))
	}
	f.Setenv("TROIKA_CACHE", f.TempDir())
	f.Fuzz(func(t *testing.T, data []byte) {
		n := param.Int("n", 1, 8, 8)
		open := func() *Tuner {
			tuner, err := New("job", []string{"key"}, []param.Any{n}, Options{Constraints: []param.Constraint{func(c param.Config) bool { return n.In(c) != 7 }}})
			require.NoError(t, err)
			return tuner
		}
		first := open()
		require.NoError(t, store.Put(storeKind, data, first.storeKey(first.view)...))
		tuner := open()
		for range 40 {
			trial := tuner.Begin()
			require.NotEqual(t, 7, n.Get())
			tuner.Observe(trial, Sample{Seconds: 0.01 * (1 + math.Abs(float64(n.Get()-4))), Work: 1})
		}
		_, err := json.Marshal(tuner.State())
		require.NoError(t, err)
		require.NoError(t, tuner.Save())
	})
}
