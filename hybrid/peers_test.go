package hybrid_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/testsupport/cudatest"
)

func TestHalosGoFromGPUToGPU(t *testing.T) {
	const steps = 10
	t.Setenv("TROIKA_TUNE", "off")
	t.Setenv("TROIKA_PARAMS", "fused_steps=0,exchange_steps=1")
	for name, c := range map[string]struct {
		fault  cudatest.Setting
		direct bool
		waits  int // in a step
	}{
		"linked":                    {direct: true, waits: 2}, // for each GPU's kernel
		"unlinked":                  {fault: cudatest.Unlinked, waits: 4},
		"with a link that is lossy": {fault: cudatest.DropPeerCopies, waits: 4},
	} {
		t.Run(name, func(t *testing.T) {
			rt, standIn := twoCUDADevices(t, "cuda:0=1,cuda:1=1")
			if c.fault != "" {
				standIn.Set(c.fault, 1)
			}
			loop, p := hybrid.NewFor(rt, "heat"), roughPlate(t, rt)
			require.NoError(t, loop.Repeat(t.Context(), 2, p.step()...))
			standIn.Set(cudatest.Tracing, 1).Set(cudatest.PeerCopies, 0)
			require.NoError(t, loop.Repeat(t.Context(), steps, p.step()...))
			counts := map[cudatest.EventKind]int{}
			for _, e := range standIn.Trace() {
				counts[e.Kind]++
			}
			t.Log(counts)
			if c.direct {
				require.Equal(t, 2*steps, standIn.Get(cudatest.PeerCopies))
				require.Zero(t, counts[cudatest.Upload])
			} else {
				require.Zero(t, standIn.Get(cudatest.PeerCopies))
				require.Equal(t, 2*steps, counts[cudatest.Upload])
			}
			require.LessOrEqual(t, counts[cudatest.Wait], c.waits*steps)
			p.check(t, 2+steps)
		})
	}
}

func TestLosingOneOfTwoLinkedGPUsGivesNoWrongRows(t *testing.T) {
	t.Setenv("TROIKA_TUNE", "off")
	t.Setenv("TROIKA_PARAMS", "fused_steps=0")
	rt, standIn := twoCUDADevices(t, "cuda:0=1,cuda:1=1")
	loop, p := hybrid.NewFor(rt, "heat"), roughPlate(t, rt)
	require.NoError(t, loop.Repeat(t.Context(), 3, p.step()...))
	standIn.Lose(1)
	require.Error(t, loop.Repeat(t.Context(), 3, p.step()...))
	require.ErrorIs(t, p.a.Read(make([]float64, p.a.Len())), hybrid.ErrPoisoned)
}
