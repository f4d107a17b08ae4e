package hybrid_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/hybrid"
	k "github.com/troika/troika/internal/testsupport/testkernels"
)

func TestALongStepIsSeveralTrialsAndGivesTheSameBits(t *testing.T) {
	const rows, columns, runs = 12_000, 24, 4
	type grids struct {
		a, b *hybrid.Array[float64]
		sum  *float64
	}
	inner := hybrid.Range2(3, rows-3, 3, columns-3)
	for name, c := range map[string]struct {
		steps int
		chain func(g grids) []hybrid.Call
	}{
		"one call": {1, func(g grids) []hybrid.Call { return []hybrid.Call{k.WideOver(inner, g.a, g.b)} }},
		"calls and a sum": {1, func(g grids) []hybrid.Call {
			return []hybrid.Call{k.WideOver(inner, g.b, g.a), k.HeatOver(inner, g.a, g.b, 0.2), k.TotalOver(inner, g.a, g.sum)}
		}},
		"tiles with edges": {6, func(g grids) []hybrid.Call {
			return []hybrid.Call{
				k.WallsOver(hybrid.Range1(0, rows), g.a), k.CopyRowOver(hybrid.Range1(0, columns), g.a, 2, 3),
				k.WideOver(inner, g.b, g.a), hybrid.Swap(g.a, g.b),
			}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			shrink(t)
			run := func(tune string) (result []float64, trials int64) {
				t.Setenv("TROIKA_TUNE", tune)
				t.Setenv("TROIKA_CACHE", t.TempDir())
				rt := open(t, "cpu")
				g := grids{from(t, rt, noise[float64](1, rows*columns), rows, columns), from(t, rt, noise[float64](2, rows*columns), rows, columns), new(float64)}
				loop, chain := hybrid.NewFor(rt, "long"), c.chain(g)
				for range runs {
					require.NoError(t, loop.Repeat(context.Background(), c.steps, chain...))
					result = append(result, *g.sum)
				}
				return append(result, read(t, g.a)...), rt.Report().Loops[0].Tuning[0].Iterations
			}
			want, _ := run("off")
			got, trials := run("on")
			same(t, want, got)
			assert.Greater(t, trials, int64(2*runs), "a run is one round, or two at first")
		})
	}
}
