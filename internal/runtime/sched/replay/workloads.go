package replay

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/troika/troika/internal/runtime/sched/swf"
)

const (
	tasksPerSecond = 100 // elementary tasks in a processor-second of a log
	maxWorkers     = 1024
	maxChunks      = 50_000_000
)

// Machine describes the workers that replay a log.
type Machine struct {
	Workers int
	// Processors is the workers' summed speed, in processors of the logged
	// machine. If it is 0 they are made just fast enough for the log's work to
	// fill Load of their time from the first arrival to the last logged end.
	Processors float64
	Load       float64
	// Quantum is the seconds in a chunk. If it is 0 the log is cut into about
	// half a million chunks.
	Quantum float64
}

// FromLog turns at least one logged job into a workload. A job's work is its
// run time × processors. From the seed, its priority is drawn from 1 to 5 and
// its deadline is its arrival plus 1.5 to 5 times its run time. Workers have
// speeds in the ratios 1, 2, 4 and 8.
func FromLog(jobs []swf.Job, m Machine, seed uint64) (*Workload, error) {
	if err := m.validate(); err != nil {
		return nil, err
	}
	rng := rand.New(rand.NewPCG(seed, 0))
	w := &Workload{Seed: seed, Quantum: m.Quantum}
	var work, span float64
	for _, j := range jobs {
		tasks := math.Ceil(j.Run * j.Processors * tasksPerSecond)
		w.Jobs = append(w.Jobs, urgency(rng, Job{Tasks: uint64(tasks), Arrival: j.Submit - jobs[0].Submit}, j.Run))
		work += tasks
		span = max(span, j.Submit-jobs[0].Submit+j.Run)
	}
	capacity := m.Processors * tasksPerSecond
	if capacity == 0 {
		capacity = work / span / m.Load
	}
	sum := 0.0
	for i := range m.Workers {
		w.Speeds = append(w.Speeds, []float64{math.Ldexp(8, -(i % 4))})
		sum += w.Speeds[i][0]
	}
	for _, speed := range w.Speeds {
		speed[0] *= capacity / sum
	}
	busy := work / capacity * float64(m.Workers)
	if w.Quantum == 0 {
		w.Quantum = busy / float64(min(500_000, 500*len(jobs)+100*m.Workers))
	}
	if busy/w.Quantum > maxChunks {
		return nil, fmt.Errorf("the log makes more than %d chunks: use chunks of at least %.0f s", maxChunks, math.Ceil(busy/maxChunks))
	}
	return w, nil
}

func (m Machine) validate() error {
	switch {
	case m.Workers < 1 || m.Workers > maxWorkers:
		return fmt.Errorf("cannot replay on %d workers: use 1 to %d", m.Workers, maxWorkers)
	case m.Processors != 0 && !within(m.Processors, 1e-3, 1e9):
		return errors.New("processors must be from 0.001 to 1e9")
	case m.Processors == 0 && !within(m.Load, 1e-3, 1e3):
		return errors.New("the load must be from 0.001 to 1000")
	case m.Quantum != 0 && !within(m.Quantum, 1e-3, 1e9):
		return errors.New("a chunk must be from 0.001 to 1e9 seconds")
	}
	return nil
}

func within(v, lo, hi float64) bool { return v >= lo && v <= hi }

// Processors returns the summed speed of the workers of a workload made by
// [FromLog], in processors of the logged machine.
func (w *Workload) Processors() float64 { return w.capacity()[0] / tasksPerSecond }

// urgency draws the priority and deadline of a job with the given run time.
func urgency(rng *rand.Rand, j Job, run float64) Job {
	j.Priority = 1 + rng.IntN(5)
	j.Deadline = j.Arrival + (1.5+3.5*rng.Float64())*run
	return j
}

// Set describes a synthetic workload.
type Set struct {
	Seed  uint64
	Kinds int // with more than one, each worker is better at some than at others
	// Load is the work that arrives in a second, in seconds of all workers. If
	// it is 0 every job arrives at once.
	Load float64
	Cold bool // no speeds are stored
}

// Workload draws 30 to 70 jobs from a fixed pool of 100, of 2¹⁸ to 2²⁴ tasks,
// and 4 to 12 workers whose speeds differ up to eightfold. Chunks cost 0.1 ms
// and their times vary by 10%. A job's run time, from which its deadline is
// drawn as for a log, is its time on all workers or, if all jobs arrive at once,
// on the average one.
func (s Set) Workload() *Workload {
	poolRNG := rand.New(rand.NewPCG(100, 0))
	pool := make([]uint64, 100)
	for i := range pool {
		pool[i] = uint64(math.Exp2(18 + 6*poolRNG.Float64()))
	}

	rng := rand.New(rand.NewPCG(s.Seed, 0))
	w := &Workload{Seed: s.Seed, Quantum: 0.05, Overhead: 1e-4, Noise: 0.1, Cold: s.Cold}
	for range 4 + rng.IntN(9) {
		base := 1e5 * math.Exp2(3*rng.Float64())
		speeds := []float64{base}
		for len(speeds) < s.Kinds {
			speeds = append(speeds, base*math.Exp2(4*rng.Float64()-2))
		}
		w.Speeds = append(w.Speeds, speeds)
	}
	capacity := w.capacity()
	total := 0.0
	for _, i := range rng.Perm(len(pool))[:30+rng.IntN(41)] {
		j := Job{Kind: rng.IntN(s.Kinds), Tasks: pool[i]}
		w.Jobs = append(w.Jobs, j)
		total += float64(j.Tasks) / capacity[j.Kind]
	}
	for i, j := range w.Jobs {
		run := float64(j.Tasks) / capacity[j.Kind]
		if s.Load > 0 {
			j.Arrival = rng.Float64() * total / s.Load
		} else {
			run *= float64(len(w.Speeds))
		}
		w.Jobs[i] = urgency(rng, j, run)
	}
	slices.SortStableFunc(w.Jobs, func(a, b Job) int { return cmp.Compare(a.Arrival, b.Arrival) })
	return w
}
