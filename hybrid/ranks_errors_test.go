package hybrid_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/runtime/comm"
	"github.com/troika/troika/internal/runtime/engine"
	k "github.com/troika/troika/internal/testsupport/testkernels"
)

func failedRank(t *testing.T, err error) int {
	t.Helper()
	var failure *hybrid.RankError
	require.ErrorAs(t, err, &failure)
	return failure.Rank
}

func TestAFaultOnOneRankReachesAll(t *testing.T) {
	const n = 300
	onRanks(t, 3, nil, func(rt *hybrid.Runtime) {
		at := make([]int, n)
		at[n-1] = n
		out, in, loop := zeros[int](t, rt, n), from(t, rt, slices.Repeat([]int{4}, n)), hybrid.NewFor(rt, "gather")
		err := loop.Repeat(t.Context(), 5, k.GatherOver(hybrid.Range1(0, n), out, in, from(t, rt, at)))
		require.ErrorIs(t, err, hybrid.ErrFault)
		require.ErrorContains(t, err, "kernels.go:")
		require.Equal(t, 2, failedRank(t, err))
		require.ErrorIs(t, out.Read(at), hybrid.ErrPoisoned)

		require.NoError(t, loop.Run(t.Context(), k.GatherOver(hybrid.Range1(0, n), out, in, zeros[int](t, rt, n))))
		same(t, slices.Repeat([]int{25}, n), read(t, out))
	})
}

func TestErrorsOnOneRankLeaveAllInStep(t *testing.T) {
	const n = 90
	onRanks(t, 3, nil, func(rt *hybrid.Runtime) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		u, loop, steps := zeros[uint8](t, rt, n, 1, 1), hybrid.NewFor(rt, "bump"), 0
		bump := k.BumpOver(hybrid.Range3(0, n, 0, 1, 0, 1), u)
		err := loop.Repeat(ctx, 100, bump, hybrid.Do(func() error {
			if steps++; steps == 7 && rt.Rank() == 1 {
				cancel()
			}
			return nil
		}))
		var stopped *hybrid.StepError
		require.ErrorAs(t, err, &stopped)
		require.ErrorIs(t, err, context.Canceled)
		require.Equal(t, 7, stopped.Steps)

		own := []error{nil, nil, errors.New("disk full")}[rt.Rank()]
		err = loop.Repeat(t.Context(), 3, hybrid.Do(func() error { return own }), bump)
		require.ErrorContains(t, err, "rank 2: disk full")
		require.Equal(t, own != nil, errors.Is(err, own))
		require.NoError(t, loop.Repeat(t.Context(), 3, bump, hybrid.Do(func() error { return hybrid.Stop })))
		require.ErrorIs(t, loop.Run(t.Context(), k.BumpOver(hybrid.Range3(0, n+1, 0, 1, 0, 1), u)), hybrid.ErrRange)
		same(t, slices.Repeat([]uint8{8}, n), read(t, u))

		require.ErrorIs(t, hybrid.NewTask(rt, "task").Submit(t.Context(), bump), hybrid.ErrInvalid)
		require.Equal(t, 2, failedRank(t, u.WriteOwned(func(int, []uint8) error { return own })))
		require.ErrorIs(t, loop.Run(t.Context(), bump), hybrid.ErrPoisoned)
		if rt.Rank() == 1 {
			require.NoError(t, u.Close())
		}
		require.ErrorIs(t, u.Write(make([]uint8, n)), hybrid.ErrClosed)
	})
}

func TestDifferentCallsAreAnErrorOnEveryRank(t *testing.T) {
	type array = *hybrid.Array[float64]
	box := hybrid.Range2(1, 9, 1, 9)
	run := func(rt *hybrid.Runtime, n int, calls ...hybrid.Call) error {
		return hybrid.NewFor(rt, "loop").Repeat(t.Context(), n, calls...)
	}
	// odd is 1 on the last rank, and 0 on the others.
	for name, program := range map[string]func(rt *hybrid.Runtime, a, b array, odd int) error{
		"steps": func(rt *hybrid.Runtime, a, b array, odd int) error { return run(rt, odd, k.HeatOver(box, a, b, 0)) },
		"scalar": func(rt *hybrid.Runtime, a, b array, odd int) error {
			return run(rt, 1, k.HeatOver(box, a, b, float64(odd)))
		},
		"pointer": func(rt *hybrid.Runtime, a, _ array, odd int) error {
			return run(rt, 1, k.NudgeOver(box, a, new(float64(odd))))
		},
		"box": func(rt *hybrid.Runtime, a, b array, odd int) error {
			return run(rt, 1, k.HeatOver(hybrid.Range2(1-odd, 9, 1, 9), a, b, 0))
		},
		"array": func(rt *hybrid.Runtime, a, b array, odd int) error {
			return run(rt, 1, k.RelaxOver(box.Checker(0), []array{a, b}[odd]))
		},
		"stop": func(rt *hybrid.Runtime, _, _ array, odd int) error {
			return run(rt, 2, hybrid.Do(func() error { return []error{nil, hybrid.Stop}[odd] }))
		},
		"read in a Do": func(rt *hybrid.Runtime, a, _ array, odd int) error {
			return run(rt, 2, hybrid.Do(func() error {
				if odd == 0 {
					return nil
				}
				return a.Read(make([]float64, 100))
			}))
		},
		"shape": func(rt *hybrid.Runtime, _, _ array, odd int) error {
			_, err := hybrid.NewArray[int](rt, 5+odd)
			return err
		},
		"data": func(_ *hybrid.Runtime, a, _ array, odd int) error { return a.Write(noise[float64](uint64(odd), 100)) },
		"early Close": func(rt *hybrid.Runtime, a, b array, odd int) error {
			if odd == 1 {
				return rt.Close()
			}
			return run(rt, 1, k.HeatOver(box, a, b, 0))
		},
	} {
		onRanks(t, 3, nil, func(rt *hybrid.Runtime) {
			a, b := zeros[float64](t, rt, 10, 10), zeros[float64](t, rt, 10, 10)
			err := program(rt, a, b, rt.Rank()/2)
			require.ErrorIs(t, err, hybrid.ErrMismatch, name)
			require.ErrorContains(t, err, "rank 2 at", name)
			require.Error(t, run(rt, 1, k.HeatOver(box, a, b, 0)), name)
		})
	}
}

func TestOpenFailsOnAllRanksOrNone(t *testing.T) {
	var wg sync.WaitGroup
	for rank, network := range comm.Loopback(3) {
		wg.Go(func() {
			_, err := hybrid.Open(engine.WithNetwork(network), hybrid.WithDevices([]string{"cpu", "tpu", "cpu"}[rank]))
			require.ErrorIs(t, err, hybrid.ErrInvalid)
			require.Equal(t, 1, failedRank(t, err))
		})
	}
	wg.Wait()
}

func TestALostNetworkIsAnError(t *testing.T) {
	ends := comm.Loopback(2)
	require.NoError(t, ends[1].Close())
	_, err := hybrid.Open(engine.WithNetwork(ends[0]))
	require.ErrorContains(t, err, "the network failed")
}
