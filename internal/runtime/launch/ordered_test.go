package launch_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/device"
	"github.com/troika/troika/internal/runtime/footprint"
	"github.com/troika/troika/internal/runtime/launch"
	"github.com/troika/troika/internal/runtime/launch/internal/probe"
	"github.com/troika/troika/internal/testsupport/cudatest"
)

var everyAxis = [4]bool{true, true, true}

// seidelSteps returns jobs that sweep a grid in order.
func seidelSteps(r *rig, c launch.Config, n, ny, nx int) []launch.Job {
	u, order := r.floats(ny, nx), &footprint.Order{Crosses: everyAxis, Carries: everyAxis}
	return steps(n, func(int) launch.Job {
		j := job(probe.Seidel, c, box{1, ny - 1, 1, nx - 1}, u)
		j.Order = order
		return j
	})
}

func TestOrderedJobsAreReplayedButNotFused(t *testing.T) {
	_, r := standIn(t)
	jobs := seidelSteps(r, launch.Config{Fuse: 3, BlockX: 32}, 4, 80, 20)
	require.Zero(t, r.fused(jobs))
	r.check(jobs...)
	require.Equal(t, launch.Stats{Jobs: 4, Replayed: 4}, r.check(jobs...))

	jobs[1].Reverse = 3
	require.Zero(t, r.check(jobs...).Replayed)
}

func TestAnOrderedJobWithLargeScalars(t *testing.T) {
	_, r := standIn(t)
	kernel := *probe.LookUp
	kernel.InOrder = &abi.InOrder{Go: kernel.Go}
	j := job(&kernel, launch.Config{}, box{0, 100}, filled(r, r.random.Int64, 100))
	j.Order = &footprint.Order{Crosses: everyAxis, Carries: everyAxis}
	for range len(probe.Table{}) {
		j.Scalars = append(j.Scalars, r.random.Uint64())
	}
	r.check(j)
}

// refusing is a device whose queues take only so many launches.
type refusing struct {
	compiler
	launches int
}

type refusingQueue struct {
	idle
	on *refusing
}

func (d *refusing) NewQueue() (device.Queue, error) { return &refusingQueue{on: d}, nil }

func (q *refusingQueue) Launch(*device.Launch) error {
	if q.on.launches--; q.on.launches < 0 {
		return errors.New("refused")
	}
	return nil
}

func TestAJobThatRanInPartIsNotOfferedAgain(t *testing.T) {
	dev := &refusing{compiler: compiler{info: h100, sources: make(chan string, 8)}}
	r := newRig(t, dev, newEngine(t, dev))
	kernel, jobs := *probe.Seidel, seidelSteps(r, launch.Config{}, 1, 300, 20)
	kernel.Needs, kernel.Faultless, jobs[0].Kernel = 0, true, &kernel

	n, err := r.stream.Run(jobs)
	require.ErrorContains(t, err, "refused")
	require.Zero(t, n)

	dev.launches = 1
	n, err = r.stream.Run(jobs)
	require.NoError(t, err)
	require.Equal(t, 1, n)
	require.ErrorContains(t, r.stream.Finish(), "kernel seidel ran only in part")
}

func TestWidthOfAnOrderedCall(t *testing.T) {
	cube := &footprint.Box{Rank: 3, Hi: footprint.PerAxis{50, 60, 70}}
	noLag := [3]int{footprint.NoLag, footprint.NoLag}
	for want, order := range map[int]footprint.Order{
		50 * 70: {Crosses: [4]bool{1: true}, Carries: [4]bool{1: true}},
		60 * 70: {Crosses: everyAxis, Carries: [4]bool{true}, Lag: noLag},
		50:      {Crosses: everyAxis, Carries: everyAxis},
		60 / 3:  {Crosses: everyAxis, Carries: everyAxis, Lag: [3]int{2}},
		1:       {Crosses: everyAxis, Carries: everyAxis, Lag: noLag},
	} {
		assert.Equal(t, want, launch.Width(&order, cube, 1), "%+v", order)
	}
}

func TestPTXOfOrderedKernels(t *testing.T) {
	if testing.Short() {
		t.Skip("NVRTC is slow")
	}
	for name, programs := range map[string]int{"sum": 3, "extremes": 3, "histogram": 2} {
		j := fullSize()[name][0]
		kernel := *j.Kernel
		kernel.InOrder, j.Kernel = new(abi.InOrder), &kernel
		sources := sourcesOf(t, j)
		require.Len(t, sources, programs, name)
		for _, source := range sources[1:] { // TestPTX has the first
			assert.NotRegexp(t, `\b(fma|mad)\.(rn\.)?f(32|64)|\.local\b|\bcall\b`, cudatest.PTX(t, source), name)
		}
	}
}
