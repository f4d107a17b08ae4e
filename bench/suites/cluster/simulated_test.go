package cluster

import (
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/internal/testsupport/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestThinSlabsScaleWorse(t *testing.T) {
	t.Setenv("TROIKA_TUNE", "off")
	synctest.Test(t, func(t *testing.T) { // so that only simulated time counts
		thick, err := efficiency(t.Context(), 4, 4096, 1<<20)
		require.NoError(t, err)
		thin, err := efficiency(t.Context(), 64, 4096, 1<<20)
		require.NoError(t, err)
		require.Less(t, thick, 1.0)
		require.Less(t, thin, thick/2)
		require.Positive(t, thin)
	})
}
