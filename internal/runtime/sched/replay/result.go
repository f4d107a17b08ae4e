package replay

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/optimize/convex/lp"
)

// Bar is an unbroken run of one job on one worker.
type Bar struct {
	Job        int
	Start, End float64
}

// Result is the outcome of one replay.
type Result struct {
	Policy    string
	Finish    []float64 // by job
	Predicted []float64 // by job, as answered on arrival; nil for the rivals
	Bars      [][]Bar   // by worker

	workload *Workload
}

func (r *Result) record(c chunk) {
	bars := r.Bars[c.worker]
	if n := len(bars); n > 0 && bars[n-1].Job == c.job && bars[n-1].End == c.start {
		bars[n-1].End = c.end
		return
	}
	r.Bars[c.worker] = append(bars, Bar{c.job, c.start, c.end})
}

// Late reports whether a job ended after its deadline.
func (r *Result) Late(job int) bool { return r.Finish[job] > r.workload.Jobs[job].Deadline }

// Makespan returns the time from the first arrival to the last finish.
func (r *Result) Makespan() float64 { return slices.Max(r.Finish) - r.workload.Jobs[0].Arrival }

// Response returns the sum over jobs of the time from arrival to finish.
func (r *Result) Response() (sum float64) {
	for i, j := range r.workload.Jobs {
		sum += r.Finish[i] - j.Arrival
	}
	return sum
}

// Missed returns the number of jobs that ended late and their summed priority.
func (r *Result) Missed() (jobs, weight int) {
	for i, j := range r.workload.Jobs {
		if r.Late(i) {
			jobs++
			weight += j.Priority
		}
	}
	return jobs, weight
}

// PredictionErrors returns, in ascending order, how far each predicted finish
// was from the real one, as a part of the job's response time.
func (r *Result) PredictionErrors() []float64 {
	errs := make([]float64, len(r.Predicted))
	for i, predicted := range r.Predicted {
		if off := math.Abs(predicted - r.Finish[i]); off > 0 {
			errs[i] = off / (r.Finish[i] - r.workload.Jobs[i].Arrival)
		}
	}
	slices.Sort(errs)
	return errs
}

// capacity returns the summed speed of the workers, by kind.
func (w *Workload) capacity() []float64 {
	sum := make([]float64, len(w.Speeds[0]))
	for _, speeds := range w.Speeds {
		for kind, speed := range speeds {
			sum[kind] += speed
		}
	}
	return sum
}

// LowerBound returns a makespan that no policy can beat: the latest, over
// arrivals, of that time plus the least time for all work that arrives from
// then on, divided freely and with no overhead.
func (w *Workload) LowerBound() (float64, error) {
	capacity := w.capacity()
	demand := make([]float64, len(capacity))
	bound := 0.0
	for i, j := range slices.Backward(w.Jobs) {
		demand[j.Kind] += float64(j.Tasks) / capacity[j.Kind]
		if i > 0 && w.Jobs[i-1].Arrival == j.Arrival {
			continue
		}
		least, err := w.leastTime(demand, capacity)
		if err != nil {
			return 0, err
		}
		bound = max(bound, j.Arrival-w.Jobs[0].Arrival+least)
	}
	return bound, nil
}

// leastTime solves the linear program for the shortest time in which the
// workers meet each kind's demand, given in seconds of all workers.
func (w *Workload) leastTime(demand, capacity []float64) (float64, error) {
	kinds, workers := len(demand), len(w.Speeds)
	if kinds == 1 {
		return demand[0], nil
	}
	// Columns: each worker's time on each kind, its idle time, and the makespan.
	columns := workers*(kinds+1) + 1
	a := mat.NewDense(kinds+workers, columns, nil)
	for i, speeds := range w.Speeds {
		for kind, speed := range speeds {
			a.Set(kind, i*kinds+kind, speed/capacity[kind])
			a.Set(kinds+i, i*kinds+kind, 1)
		}
		a.Set(kinds+i, workers*kinds+i, 1)
		a.Set(kinds+i, columns-1, -1)
	}
	cost := make([]float64, columns)
	cost[columns-1] = 1
	least, _, err := lp.Simplex(cost, a, append(slices.Clone(demand), make([]float64, workers)...), 1e-9, nil)
	return least, err
}
