package check

import (
	"context"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/bench/workload"
	"github.com/troika/troika/energy"
	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/testsupport/cudatest"
	"github.com/troika/troika/internal/testsupport/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func page(t *testing.T, r Report) string {
	var text strings.Builder
	require.NoError(t, r.WritePage(&text))
	return text.String()
}

func TestEveryWorkloadRunsOnTheCPU(t *testing.T) {
	if testing.Short() {
		t.Skip("runs every workload")
	}
	cores := runtime.GOMAXPROCS(0)
	report, err := Run(t.Context(), Options{Devices: "cpu", Workloads: workload.All, Quick: true})
	require.NoError(t, err)
	require.Empty(t, report.Problems())
	require.Len(t, report.Speeds, len(workload.All))
	require.Len(t, report.Cores, len(scaled)*len(coreCounts(cores)))
	require.Equal(t, cores, runtime.GOMAXPROCS(0))
	require.Contains(t, page(t, report), "No GPU was checked")
}

func TestCoreCounts(t *testing.T) {
	require.Equal(t, []int{1}, coreCounts(1))
	require.Equal(t, []int{1, 2, 4}, coreCounts(4))
	require.Equal(t, []int{1, 2, 4, 8, 12}, coreCounts(12))
}

// drifting is Dot, with one wrong bit in its nth result, counted over all devices.
func drifting(nth int) workload.Workload {
	w := workload.Dot
	w.New = func(ctx context.Context, rt *hybrid.Runtime, n int) (*workload.Instance, error) {
		in, err := workload.Dot.New(ctx, rt, n)
		if err != nil {
			return nil, err
		}
		right := in.Result
		in.Result = func() ([]byte, error) {
			result, err := right()
			if nth--; nth == 0 {
				result[0] ^= 1
			}
			return result, err
		}
		return in, nil
	}
	return w
}

func TestAWrongBitOnADeviceFails(t *testing.T) {
	if testing.Short() {
		t.Skip("compiles for the stand-in")
	}
	cudatest.Use(t)
	report, err := Run(t.Context(), Options{Devices: "cuda", Workloads: []workload.Workload{drifting(2)}, Quick: true, BitsOnly: true})
	require.NoError(t, err)
	require.Equal(t, []string{"dot at 100003 on cuda:0: its bits differ from the CPU's"}, report.Problems())
	require.Regexp(t, `(?s)cuda:0 +same bits in 0 of 1.*\nFAILED\n$`, page(t, report))
}

func TestAWrongBitAfterTuningFails(t *testing.T) {
	report, err := Run(t.Context(), Options{Devices: "cpu", Workloads: []workload.Workload{drifting(3)}, Quick: true})
	require.NoError(t, err)
	require.Empty(t, report.Bits[0].Error)
	require.Equal(t, errBits.Error(), report.Speeds[0].Error)
	require.Regexp(t, `dot +100003 +FAILED`, page(t, report))
}

// steadyWork takes a millisecond and five joules for each step.
type steadyWork struct{ joules atomic.Int64 }

func (*steadyWork) Reset(context.Context) error { return nil }

func (s *steadyWork) Advance(_ context.Context, steps int) error {
	time.Sleep(time.Duration(steps) * time.Millisecond)
	s.joules.Add(5 * int64(steps))
	return nil
}

func TestJoulesAreThoseOfTheMeter(t *testing.T) {
	var work steadyWork
	steady := workload.Workload{Name: "steady", New: func(context.Context, *hybrid.Runtime, int) (*workload.Instance, error) {
		return &workload.Instance{Stepper: &work, Work: 1, Result: func() ([]byte, error) { return nil, nil }}, nil
	}}
	meter := energy.Meter{Name: "test", Tick: time.Nanosecond, Joules: func() (float64, error) { return float64(work.joules.Load()), nil }}
	opt := Options{Devices: "cpu", Workloads: []workload.Workload{steady}, Quick: true, Energy: []energy.Option{energy.WithMeters(meter)}}
	report, err := Run(t.Context(), opt)
	require.NoError(t, err)
	require.NotNil(t, report.Speeds[0].StepJoules, report.Speeds[0].NoJoules)
	require.InDelta(t, 5, *report.Speeds[0].StepJoules, 0.5)

	opt.Energy = []energy.Option{energy.WithMeters()}
	report, err = Run(t.Context(), opt)
	require.NoError(t, err)
	require.Nil(t, report.Speeds[0].StepJoules)
	require.NotEmpty(t, report.Speeds[0].NoJoules)
}
