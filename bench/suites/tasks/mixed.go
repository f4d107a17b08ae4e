package tasks

import (
	"context"
	"errors"
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/optimize/convex/lp"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/bench/internal/harness"
	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/testsupport/simdev"
)

// Three kernels that differ in how well each simulated device runs them.

//troika:kernel
func branchy(i int, out, a, b []uint64) { out[i] += max(a[i], b[i]) }

//troika:kernel
func streaming(i int, out, a, b []uint64) { out[i] += a[i] ^ b[i] }

//troika:kernel
func dense(i int, out, a, b []uint64) { out[i] += a[i] * b[i] }

var (
	kindCalls = []func(box hybrid.Box1, out, a, b *hybrid.Array[uint64]) hybrid.Call{branchyOver, streamingOver, denseOver}
	kindIndex = map[string]int{"branchy": 0, "streaming": 1, "dense": 2}

	// millis is the time for a whole array, by device and kind.
	millis = [][3]float64{{6, 1.5, 1}, {9, 2, 3}, {2, 5, 12}, {3, 8, 20}}
)

const (
	simPoints  = 256
	copyMillis = 0.25 // for a whole array
)

// simTask is a kernel of some kind over the first points of numbered arrays.
type simTask struct{ kind, points, out, a, b int }

var workloads = []struct {
	name  string
	tasks func(r *rand.Rand) []simTask
}{
	{"independent", func(r *rand.Rand) (all []simTask) {
		for i := range 2000 {
			all = append(all, simTask{r.IntN(3), simPoints/4 + r.IntN(simPoints*3/4), 2 + i, 0, 1})
		}
		return all
	}},
	{"pipeline", func(*rand.Rand) (all []simTask) {
		for frame := range 600 {
			for kind := range 3 {
				all = append(all, simTask{kind, simPoints, 4*frame + kind + 1, 4*frame + kind, 4 * frame})
			}
		}
		return all
	}},
	{"cholesky", func(*rand.Rand) (all []simTask) {
		const n = 24
		for k := range n {
			all = append(all, simTask{0, simPoints, k*n + k, k*n + k, k*n + k})
			for j := k + 1; j < n; j++ {
				all = append(all, simTask{1, simPoints, k*n + j, k*n + k, k*n + k})
			}
			for i := k + 1; i < n; i++ {
				for j := i; j < n; j++ {
					all = append(all, simTask{2, simPoints, i*n + j, k*n + i, k*n + j})
				}
			}
		}
		return all
	}},
}

// lowerBound returns the seconds that the tasks would take if they could be
// divided at will, needed no copies and had no order.
func lowerBound(tasks []simTask) (float64, error) {
	// The variables are each device's amount of each kind, its idle time, and the makespan.
	devices := len(millis)
	columns := 4*devices + 1
	a, b, cost := mat.NewDense(3+devices, columns, nil), make([]float64, 3+devices), make([]float64, columns)
	for _, t := range tasks {
		b[t.kind] += float64(t.points) / simPoints
	}
	for d, times := range millis {
		for kind, ms := range times {
			a.Set(kind, 4*d+kind, 1)
			a.Set(3+d, 4*d+kind, ms/1e3)
		}
		a.Set(3+d, 4*d+3, 1)
		a.Set(3+d, columns-1, -1)
	}
	cost[columns-1] = 1
	bound, _, err := lp.Simplex(cost, a, b, 1e-10, nil)
	return bound, err
}

// overBound runs a workload on a new runtime, which knows nothing of the devices,
// and returns by how many percent it misses the lower bound. It needs virtual time.
func overBound(ctx context.Context, workload int) (float64, error) {
	var devices []*simdev.Device
	for _, times := range millis {
		devices = append(devices, &simdev.Device{
			Seconds: func(k *abi.Kernel, points int) float64 {
				return times[kindIndex[k.Name]] / 1e3 * float64(points) / simPoints
			},
			CopySeconds: func(bytes int) float64 { return copyMillis / 1e3 * float64(bytes) / (8 * simPoints) },
		})
	}
	rt, err := hybrid.Open(simdev.With(devices...), hybrid.WithDevices("sim"))
	if err != nil {
		return 0, err
	}
	defer rt.Close()
	arrays := map[int]*hybrid.Array[uint64]{}
	array := func(i int) *hybrid.Array[uint64] {
		if arrays[i] == nil {
			arrays[i], _ = hybrid.NewArray[uint64](rt, simPoints) // Submit refuses a nil one
		}
		return arrays[i]
	}
	tasks := workloads[workload].tasks(rand.New(rand.NewPCG(1, 2)))
	q, began := hybrid.NewTask(rt, "mixed"), time.Now()
	for _, t := range tasks {
		if err := q.Submit(ctx, kindCalls[t.kind](hybrid.Range1(0, t.points), array(t.out), array(t.a), array(t.b))); err != nil {
			return 0, err
		}
	}
	failure := q.Wait(ctx)
	bound, err := lowerBound(tasks)
	return 100 * (time.Since(began).Seconds()/bound - 1), errors.Join(failure, err)
}

// mixedChild runs in a process of its own, since only a test can have virtual time.
var mixedChild = &harness.Child{Name: "mixed-tasks", Run: func(_ context.Context, args []int) ([]float64, error) {
	var over float64
	done := make(chan error)
	go testing.Main(func(_, _ string) (bool, error) { return true, nil }, []testing.InternalTest{{Name: "mixed", F: func(t *testing.T) {
		var err error
		synctest.Test(t, func(t *testing.T) { over, err = overBound(t.Context(), args[0]) })
		done <- err
		select {} // Main would print a verdict and exit
	}}}, nil, nil)
	err := <-done
	return []float64{over}, err
}}

func mixedDevices(b *harness.B) error {
	for i, w := range workloads {
		over, err := b.Spawn(mixedChild, nil, i)
		if err != nil {
			return err
		}
		b.Figure(harness.Figure{
			Name: w.name, Value: over[0], Unit: "% over the bound", Target: harness.AtMost(5),
			Note: "four simulated devices, from a cold start",
		})
	}
	return nil
}
