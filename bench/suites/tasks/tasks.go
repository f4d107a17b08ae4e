// Package tasks measures hybrid.Task beside StarPU, and on simulated devices.
package tasks

import (
	_ "embed"
	"errors"
	"fmt"
	"os"
	"runtime"

	"github.com/troika/troika/bench/internal/harness"
	"github.com/troika/troika/bench/internal/rig"
	"github.com/troika/troika/hybrid"
)

//go:generate go tool troikagen

// Suite holds the tasks' cases.
var Suite = harness.Suite{
	Name: "tasks",
	Cases: []harness.Case{
		{Name: "independent", Run: func(b *harness.B) error { return overhead(b, "independent", 1024) }},
		{Name: "chain", Run: func(b *harness.B) error { return overhead(b, "chain", 1) }},
		rig.OnCPU("cholesky", cholesky),
		{Name: "mixed-devices", Run: mixedDevices},
		rig.OnCPU("million", million),
	},
	Peers:    []*harness.Peer{starPU},
	Children: []*harness.Child{mixedChild},
}

//go:embed c/starpu.c
var starPUSource string

var starPU = &harness.Peer{
	File: "starpu.c", Source: starPUSource, Flags: []string{"-ldl"}, Packages: []string{"starpu-1.3"}, Needs: "libstarpu-dev",
}

// onStarPU returns the peer, which keeps its calibration in the case's own cache.
func onStarPU(b *harness.B, name string, args ...any) harness.Contender {
	return b.Peer(name, starPU, append([]any{b.Threads(), os.Getenv("TROIKA_CACHE")}, args...)...)
}

//troika:kernel
func bump(i int, counter []uint64) { counter[i]++ }

// counters is arrays of one element.
type counters []*hybrid.Array[uint64]

func newCounters(rt *hybrid.Runtime, n int) (all counters, err error) {
	all = make(counters, n)
	for i := 0; i < n && err == nil; i++ {
		all[i], err = hybrid.NewArray[uint64](rt, 1)
	}
	return all, err
}

// collect returns the total and clears the counters.
func (all counters) collect() (total uint64, err error) {
	for _, a := range all {
		count := make([]uint64, 1)
		err = errors.Join(err, a.Read(count), a.Write([]uint64{0}))
		total += count[0]
	}
	return total, err
}

// submitAll builds and submits n tasks, and waits for them.
func submitAll(b *harness.B, q *hybrid.Task, n int, task func(i int) hybrid.Call) error {
	for i := range n {
		if err := q.Submit(b.Context(), task(i)); err != nil {
			return err
		}
	}
	return q.Wait(b.Context())
}

// overhead times tasks that each add one to a counter, from building the call to
// the end of Wait, on the devices that a program would get by default.
func overhead(b *harness.B, shape string, width int) error {
	tasks := harness.Pick(b, 200_000, 10_000)
	rt, err := hybrid.Open()
	if err != nil {
		return err
	}
	defer rt.Close()
	arrays, err := newCounters(rt, width)
	if err != nil {
		return err
	}
	q, words := hybrid.NewTask(rt, shape), make([]uint64, tasks)
	compare := func(name, note string, task func(int) hybrid.Call, check func() (uint64, error)) error {
		return b.Compare(harness.Comparison{
			Name: name, Work: float64(tasks), Unit: "ns", Target: harness.AtLeast(2), Note: note,
			Troika: harness.Timed("Troika", nil, func() error { return submitAll(b, q, tasks, task) }, check),
			Peers:  []harness.Contender{onStarPU(b, "StarPU", shape, tasks)},
		})
	}
	err = compare("kernel", fmt.Sprint("arrays used in turn: ", width),
		func(i int) hybrid.Call { return bumpOver(hybrid.Range1(0, 1), arrays[i%width]) }, arrays.collect)
	if err != nil {
		return err
	}
	return compare("function", "", func(i int) hybrid.Call {
		if width == 1 {
			return hybrid.Do(func() error { words[0]++; return nil }).Using(hybrid.Out(&words[0]))
		}
		return hybrid.Do(func() error { words[i]++; return nil }).Using()
	}, func() (total uint64, _ error) {
		for _, word := range words {
			total += word
		}
		clear(words)
		return total, nil
	})
}

// million measures the live heap while a producer runs far ahead of a chain.
func million(b *harness.B, rt *hybrid.Runtime) error {
	const points, looks = 1 << 14, 10
	tasks := harness.Pick(b, 1_000_000, 50_000)
	a, err := hybrid.NewArray[uint64](rt, points)
	if err != nil {
		return err
	}
	live := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc) / 1e6
	}
	before, peak := live(), 0.0
	err = submitAll(b, hybrid.NewTask(rt, "million"), tasks, func(i int) hybrid.Call {
		if (i+1)%(tasks/looks) == 0 {
			peak = max(peak, live()-before)
		}
		return bumpOver(hybrid.Range1(0, points), a)
	})
	counts := make([]uint64, points)
	if err := errors.Join(err, a.Read(counts)); err != nil {
		return err
	}
	if counts[0] != uint64(tasks) {
		return fmt.Errorf("%d tasks counted to %d", tasks, counts[0])
	}
	b.Figure(harness.Figure{Value: peak, Unit: "MB", Target: harness.AtMost(32), Note: fmt.Sprintf("most live heap over %d tasks", tasks)})
	return nil
}
