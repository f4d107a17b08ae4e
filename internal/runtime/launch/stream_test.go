package launch_test

import (
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/runtime/footprint"
	"github.com/troika/troika/internal/runtime/launch"
	"github.com/troika/troika/internal/runtime/launch/internal/probe"
	"github.com/troika/troika/internal/testsupport/cudatest"
)

func standIn(t *testing.T) (*cudatest.StandIn, *rig) {
	driver := cudatest.Use(t)
	dev := driver.Open(0)
	return driver, newRig(t, dev, newEngine(t, dev))
}

func TestRepeatedListsAreReplayed(t *testing.T) {
	driver, r := standIn(t)
	for range 2 { // the second arrays may well have the addresses of the first
		jobs := heatSteps(r, launch.Config{}, 6, 9, 20)
		require.Zero(t, r.check(jobs...).Replayed)
		r.check(jobs...)
		require.Equal(t, 6, r.check(jobs...).Replayed)

		jobs[2].Scalars[0]++
		require.Zero(t, r.check(jobs...).Replayed)
		r.free()
	}

	long := heatSteps(r, launch.Config{}, 1500, 3, 3)
	require.Greater(t, r.check(long...).Replayed, 900)

	var objects [2]int
	for i := range objects {
		for n := range 20 {
			for range 3 {
				r.check(long[:3+20*i+n]...)
			}
		}
		objects[i] = driver.Get(cudatest.Objects)
	}
	require.Equal(t, objects[0], objects[1], "old graphs are freed")
}

func TestReplayKeepsReductionsAndFusion(t *testing.T) {
	_, r := standIn(t)
	jobs := heatSteps(r, launch.Config{Fuse: 3, Tile: 64}, 10, 9, 20)
	jobs = append(jobs, launch.Job{Kernel: probe.Extremes, Views: jobs[9].Views[:1], Hi: footprint.PerAxis{9, 20}})
	r.fused(jobs)
	r.check(jobs...)
	// The last step fuses with the reduction, whose download keeps both out of the graph.
	require.Equal(t, launch.Stats{Jobs: 11, Fused: 11, Replayed: 9}, r.check(jobs...))
}

func TestRunCountsWhatItQueued(t *testing.T) {
	driver, r := standIn(t)
	a := r.bytes(100)
	count := job(probe.Count1, launch.Config{}, box{0, 100}, a)
	empty := job(probe.Count1, launch.Config{}, box{5, 5}, a)
	broken := job(&abi.Kernel{Name: "broken", Rank: 1, Source: abi.SourceBreak + "not C"}, launch.Config{}, box{0, 1})

	n, err := r.stream.Run([]launch.Job{count, empty, broken, count})
	require.ErrorContains(t, err, "kernel broken on cuda:0")
	require.Equal(t, 2, n)
	r.onHost(count)

	driver.Set(cudatest.RefuseLaunches, 1)
	n, err = r.stream.Run([]launch.Job{count, count})
	require.Error(t, err)
	require.Zero(t, n)
	r.check(count)
}

// The stand-in fails the test if anything leaks.
func TestEachAllocationMayFail(t *testing.T) {
	driver, r := standIn(t)
	a := r.floats(4, 40)
	require.NoError(t, r.stream.Finish())
	require.NoError(t, r.engine.Prepare(probe.Extremes, launch.Config{}))
	for nth := 1; ; nth++ {
		driver.Set(cudatest.FailIn, nth)
		j := job(probe.Extremes, launch.Config{}, box{0, 4, 0, 40}, a)
		tree := newTree(j.Kernel)
		j.Sink = tree
		stream, err := r.engine.NewStream()
		if err == nil {
			if _, err = stream.Run([]launch.Job{j}); err == nil {
				err = stream.Finish()
			}
			require.NoError(t, stream.Close())
		}
		if err == nil {
			require.Equal(t, r.onHost(j), tree.Total())
		}
		if driver.Get(cudatest.FailIn) > 0 {
			require.NoError(t, err)
			require.Greater(t, nth, 3)
			driver.Set(cudatest.FailIn, 0)
			return
		}
	}
}

func TestPrepareCompilesOnce(t *testing.T) {
	driver, r := standIn(t)
	t.Setenv("TROIKA_CACHE", t.TempDir())
	var callers sync.WaitGroup
	for n := range 8 {
		callers.Go(func() { assert.NoError(t, r.engine.Prepare(probe.Count1, launch.Config{Items: n})) })
	}
	callers.Wait()
	require.LessOrEqual(t, driver.Get(cudatest.Compiles), 1)
}

func TestPrepareNamesWhatTheDeviceLacks(t *testing.T) {
	dev := &compiler{info: h100}
	dev.info.Float64 = false
	require.ErrorContains(t, newEngine(t, dev).Prepare(probe.Heat, launch.Config{}), "kernel heat on cuda:0: the device lacks float64")
}
