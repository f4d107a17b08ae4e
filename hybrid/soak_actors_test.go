package hybrid_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/testsupport/cudatest"
	k "github.com/troika/troika/internal/testsupport/testkernels"
	"github.com/troika/troika/kernels"
	"github.com/troika/troika/param"
	"github.com/troika/troika/schedule"
)

// actor is one goroutine's part in an episode. An error is a broken promise,
// unless it comes of closing the runtime.
type actor struct {
	name       string
	turn, last func() error
}

// commons is what an episode's actors share.
type commons struct {
	ny, nx int
	table  *grid // never written
	smooth *hybrid.Kernel

	counter *hybrid.Array[float64] // each step adds one to every element
	counted atomic.Int64
	reset   atomic.Bool // it was lost, so its total is unknown

	tuner *hybrid.Tuner
	batch *param.Parameter[int]
}

const counterLen = 1500

// cast makes the shared data, and chooses the actors.
func (e *episode) cast(r *rand.Rand) (actors []actor) {
	e.ny, e.nx = 8+2*r.IntN(40), 8+2*r.IntN(12)
	if dice := r.IntN(16); dice == 0 {
		e.ny, e.nx = 8, 1100 // rows of two leaves
	} else if dice < 7 {
		e.ny, e.nx = 200+2*r.IntN(40), 8 // slabs thick enough to exchange once for several steps
	}
	e.table, e.counter = newWorldOf(e.t, e.rt, r, e.ny, e.nx).grids[0], zeros[float64](e.t, e.rt, counterLen)
	source := "#define ERROR 0\n" + smoothSource
	e.smooth = smooth(e.t, 0, hybrid.Variant{Go: smoothGo(0)},
		hybrid.Variant{OpenCL: inOpenCL.Replace(source)}, hybrid.Variant{CUDA: inCUDA.Replace(source)})
	e.batch = param.Int("batch", 1, 8, 2)
	e.tuner = hybrid.NewTuner(e.rt, "batches", e.batch)
	for range 3 + r.IntN(5) {
		role := pick(r, e.looper, e.looper, e.looper, e.tasker, e.tasker, e.adder, e.adder, e.tallier,
			e.faulter, e.closer, e.sorter, e.jobber, e.steerer)
		actors = append(actors, role(rand.New(rand.NewPCG(r.Uint64(), 33))))
	}
	return actors
}

// contents reads an array. It returns nil if that has been lost, and may be.
func contents[T any](e *episode, a *hybrid.Array[T]) ([]T, error) {
	data := make([]T, a.Len())
	err := a.Read(data)
	if errors.Is(err, hybrid.ErrPoisoned) && e.harm == losing {
		e.count("arrays lost", 1)
		return nil, nil
	}
	return data, err
}

// expect checks an array, or writes it again if it has been lost.
func expect[T comparable](e *episode, what string, a *hybrid.Array[T], want []T) error {
	got, err := contents(e, a)
	switch {
	case err != nil:
		return err
	case got == nil:
		return a.Write(want)
	case !slices.Equal(want, got):
		return fmt.Errorf("%s is %.200s, want %.200s", what, fmt.Sprint(got), fmt.Sprint(want))
	}
	return nil
}

// settle compares a world with plain Go after a run that ended with outcome. The
// run may have got as far as any of the calls in ahead. Lost arrays are written again.
func (e *episode) settle(w *world, outcome error, ahead []func(), thorough bool) (err error) {
	grids, lossy := w.all(), errors.Is(outcome, hybrid.ErrPoisoned)
	got, lost := make([][]float64, len(grids)), []*grid(nil)
	for i, g := range grids {
		if g.wrapped != nil && !lossy {
			got[i] = g.wrapped
		} else if thorough || lossy || len(ahead) > 0 || w.IntN(4) == 0 { // or else its rows stay where they are
			if got[i], err = contents(e, g.Array); err != nil {
				return err
			} else if got[i] == nil {
				lost = append(lost, g)
			}
		}
	}
	compare := func() error {
		err := differ("the results", w.want[:], w.got[:])
		for i, g := range grids {
			if got[i] != nil {
				err = errors.Join(err, differ(fmt.Sprint("array ", i), g.data, got[i]))
			}
		}
		return err
	}
	first := compare()
	for wrong := first; wrong != nil; wrong, ahead = compare(), ahead[1:] {
		if len(ahead) == 0 {
			return fmt.Errorf("%dx%d, %v, which ended with %s: %w", w.ny, w.nx, w.names, fmt.Sprint(outcome), first)
		}
		ahead[0]()
	}
	for _, g := range lost {
		if err := g.Write(g.data); err != nil {
			return err
		}
	}
	return nil
}

// growShared adds a call that reads the table.
func (e *episode) growShared(w *world) {
	a, table := pick(w.Rand, w.grids...), e.table
	switch side := min(w.ny, w.nx); w.IntN(4) {
	case 0:
		w.over("transpose the table", side, side, 0, func(x hybrid.Box2) hybrid.Call { return k.TransposeOver(x, a.Array, table.Array) },
			func(y, x int) { k.Transpose(y, x, a.rows, table.rows) })
	case 1:
		if !e.onSims {
			w.over("smooth the table", w.ny, w.nx, 1, func(x hybrid.Box2) hybrid.Call { return e.smooth.Over(x, a.Array, table.Array, 0.5) },
				func(y, x int) { a.rows[y][x] = float64((table.rows[y-1][x]+table.rows[y+1][x])*0.5) + 0 })
			break
		}
		fallthrough
	default:
		w.over("torus of the table", w.ny, w.nx, 0, func(x hybrid.Box2) hybrid.Call { return k.TorusOver(x, a.Array, table.Array) },
			func(y, x int) { k.Torus(y, x, a.rows, table.rows) })
	}
}

// compose gives a world a new chain of n calls.
func (e *episode) compose(w *world, n, kinds int) {
	w.calls, w.plain, w.names = nil, nil, nil
	for range n {
		switch dice := w.IntN(12); {
		case dice < 2:
			e.growShared(w)
		case dice == 2 && kinds == 20:
			w.growFunction()
		default:
			w.grow(kinds)
		}
	}
}

// edit now and then gives an array new contents, in one of the three ways.
func (e *episode) edit(w *world) (err error) {
	g := pick(w.Rand, w.all()...)
	if w.IntN(3) > 0 {
		return nil
	}
	copy(g.data, noise[float64](w.Uint64(), len(g.data)))
	switch shape := g.Shape(); {
	case w.IntN(3) == 0:
		w.calls, err = nil, g.Close()
		if g.wrapped = nil; err == nil && w.IntN(3) > 0 {
			g.Array, err = hybrid.FromSlice(e.rt, g.data, shape...)
		} else if err == nil {
			g.wrapped = slices.Clone(g.data)
			g.Array, err = hybrid.Wrap(e.rt, g.wrapped, shape...)
		}
	case g.wrapped != nil:
		copy(g.wrapped, g.data)
	default:
		err = g.Write(g.data)
	}
	return err
}

// looper repeats random chains.
func (e *episode) looper(r *rand.Rand) actor {
	w, loop := newWorldOf(e.t, e.rt, r, e.ny, e.nx), hybrid.NewFor(e.rt, pick(r, "one", "two"))
	if r.IntN(4) == 0 {
		loop.Tune(param.Bool("idle", false))
	}
	return actor{"loops", func() error {
		if err := e.edit(w); err != nil {
			return err
		}
		if w.calls == nil || r.IntN(3) == 0 {
			e.compose(w, 1+r.IntN(5), pick(r, 4, 5, 5, 8, 11, 16, 20, 20))
		}
		ctx, cancel := sometimes(r)
		defer cancel()
		n := 1 + r.IntN(12)
		outcome := loop.Repeat(ctx, n, w.calls...)
		if err := e.excuse(ctx, outcome); err != nil {
			return fmt.Errorf("%v: %w", w.names, err)
		}
		for range stepsOf(outcome, n) {
			for _, f := range w.plain {
				f()
			}
		}
		if errors.Is(outcome, hybrid.ErrDevice) || errors.Is(outcome, hybrid.ErrPoisoned) {
			return e.settle(w, outcome, w.plain, false)
		}
		return e.settle(w, outcome, nil, false)
	}, func() error { return e.settle(w, nil, nil, true) }}
}

// tasker submits random tasks. Each ends by storing a result, which shows whether it ran.
func (e *episode) tasker(r *rand.Rand) actor {
	w, q := newWorldOf(e.t, e.rt, r, e.ny, e.nx), hybrid.NewTask(e.rt, "tasks")
	return actor{"tasks", func() error {
		if err := e.edit(w); err != nil {
			return err
		}
		ctx, cancel := sometimes(r)
		defer cancel()
		marks := make([][2]int, 1+r.IntN(12))
		var plain [][]func()
		var names []string
		var refused error
		for i := 0; i < len(marks) && refused == nil; i++ {
			if e.harm == harmless || e.harm == refusing && e.host {
				e.compose(w, 1+r.IntN(3), 20)
			} else { // a task of one call fails whole
				w.calls, w.plain, w.names = nil, nil, nil
				w.grow(19)
			}
			plain, names = append(plain, w.plain), append(names, fmt.Sprint(w.names))
			refused = q.Submit(pick(r, ctx, context.Background()), append(w.calls, k.CountOver(hybrid.Range1(0, 1), &marks[i][0], &marks[i][1]))...)
		}
		outcome := errors.Join(refused, q.Wait(context.Background()))
		if err := e.excuse(ctx, outcome); err != nil {
			return fmt.Errorf("%v: %w", names, err)
		}
		for i := range plain {
			if marks[i][0] == 0 && outcome == nil {
				return fmt.Errorf("task %d did not run", i)
			}
			for j := 0; j < len(plain[i]) && marks[i][0] == 1; j++ {
				plain[i][j]()
			}
			e.count("tasks run", marks[i][0])
		}
		w.names = append(names, fmt.Sprint(marks))
		return e.settle(w, outcome, nil, outcome != nil)
	}, func() error { return e.settle(w, nil, nil, true) }}
}

// adder takes turns with others at the counter, in batches that a shared tuner sizes.
func (e *episode) adder(r *rand.Rand) actor {
	loop := hybrid.NewFor(e.rt, "add")
	return actor{"shared counter", func() error {
		ctx, cancel := sometimes(r)
		defer cancel()
		outcome := e.tuner.Run(func() error {
			n := e.batch.Get()
			if n == 7 {
				return hybrid.ErrBadConfig
			}
			err := loop.Repeat(ctx, n, k.ShiftOver(hybrid.Range1(0, counterLen), e.counter, e.counter, 0))
			e.counted.Add(int64(stepsOf(err, n)))
			return err
		})
		if err := e.excuse(ctx, outcome); err != nil && !errors.Is(err, hybrid.ErrBadConfig) {
			return err
		}
		got, err := contents(e, e.counter)
		if err != nil {
			return err
		} else if got == nil {
			e.reset.Store(true)
			return e.counter.Write(make([]float64, counterLen))
		}
		return differ("the counter", slices.Repeat(got[:1], counterLen), got)
	}, nil}
}

func (e *episode) checkCounter() error {
	if e.reset.Load() {
		return nil
	}
	return expect(e, "the counter", e.counter, slices.Repeat([]float64{float64(e.counted.Load())}, counterLen))
}

// tallier accumulates whole numbers, whose sums plain Go gets exactly in any order.
func (e *episode) tallier(r *rand.Rand) actor {
	n, bins := 1+r.IntN(3000), 1+r.IntN(9)
	keys, values, counts, sums := make([]int, n), make([]float64, n), make([]int32, bins), make([]float64, 2*bins)
	for i := range n {
		keys[i], values[i] = r.IntN(bins), float64(r.IntN(999)-499)
	}
	c, s, loop := from(e.t, e.rt, counts), from(e.t, e.rt, sums, bins, 2), hybrid.NewFor(e.rt, "tally")
	call := k.TallyOver(hybrid.Range1(0, n), c, s, from(e.t, e.rt, keys), from(e.t, e.rt, values))
	return actor{"accumulation", func() error {
		ctx, cancel := sometimes(r)
		defer cancel()
		outcome, rows := loop.Repeat(ctx, 3, call), rowsOf(sums, 2)
		for i := range stepsOf(outcome, 3) * n {
			k.Tally(i%n, counts, rows, keys, values)
		}
		return errors.Join(e.excuse(ctx, outcome), expect(e, "counts", c, counts), expect(e, "sums", s, sums))
	}, nil}
}

// faulter runs a kernel that faults, beside a Swap of arrays that it does not write.
func (e *episode) faulter(r *rand.Rand) actor {
	const n = 700
	at, loop := make([]int, n), hybrid.NewFor(e.rt, "gather")
	in, where, out := from(e.t, e.rt, []int{4, 0}), from(e.t, e.rt, at), zeros[int](e.t, e.rt, n)
	x, y, swaps := from(e.t, e.rt, []int{0}), from(e.t, e.rt, []int{1}), 0
	return actor{"kernel faults", func() error {
		clear(at)
		bad, steps := pick(r, 0, 0, 1, 2, -1), 1+r.IntN(4)
		at[r.IntN(n)] = bad
		if err := errors.Join(where.Write(at), out.Write(slices.Repeat([]int{25}, n))); err != nil {
			return err
		}
		outcome := loop.Repeat(context.Background(), steps, k.GatherOver(hybrid.Range1(0, n), out, in, where), hybrid.Swap(x, y))
		swaps += stepsOf(outcome, steps)
		if bad != 0 && errors.Is(outcome, hybrid.ErrFault) {
			e.count("errors: ErrFault", 1)
			if err := out.Read(make([]int, n)); !errors.Is(err, hybrid.ErrPoisoned) {
				return errors.Join(errors.New("a fault left its array readable"), err)
			}
		} else if bad != 0 && outcome == nil {
			return errors.New("a fault was missed")
		} else if err := errors.Join(e.excuse(context.Background(), outcome), expect(e, "out", out, slices.Repeat([]int{25}, n))); err != nil {
			return err
		}
		return expect(e, fmt.Sprint("after ", outcome, ", the swapped array"), x, []int{swaps % 2})
	}, nil}
}

// closer closes an array while a loop uses it, or leaves it to the collector.
func (e *episode) closer(r *rand.Rand) actor {
	return actor{"closing arrays", func() error {
		n := 1 + r.IntN(2000)
		data, box := make([]float64, n), hybrid.Range1(0, n)
		u, err := hybrid.Wrap(e.rt, data)
		next, err2 := hybrid.NewArray[float64](e.rt, n)
		if err := errors.Join(err, err2); err != nil {
			return err
		}
		closed, victim := make(chan error), pick(r, u, next, nil)
		time.AfterFunc(time.Duration(r.Int64N(1<<r.IntN(22))), func() { closed <- victim.Close() })
		swaps := 0
		outcome := hybrid.NewFor(e.rt, "close").Repeat(context.Background(), 9,
			k.ShiftOver(box, next, u, 0), hybrid.Swap(u, next), hybrid.Do(func() error { swaps++; return nil }))
		if err = <-closed; victim == nil || !errors.Is(outcome, hybrid.ErrClosed) {
			err = errors.Join(err, e.excuse(context.Background(), outcome))
		}
		if err != nil || e.harm == losing && (victim != nil || errors.Is(outcome, hybrid.ErrPoisoned)) || e.closing.Load() {
			return err
		}
		return differ("the slice", slices.Repeat([]float64{float64(swaps)}, n), data)
	}, nil}
}

// sorter sorts slices and arrays. Whatever goes wrong, a permutation is left.
func (e *episode) sorter(r *rand.Rand) actor {
	return actor{"sorting", func() error {
		ctx, cancel := sometimes(r)
		defer cancel()
		keys := noise[float64](r.Uint64(), r.IntN(1<<r.IntN(16)))
		want := slices.Sorted(slices.Values(keys))
		var outcome error
		if r.IntN(2) == 0 {
			outcome = kernels.Sort(ctx, e.rt, keys)
		} else {
			a, err := hybrid.FromSlice(e.rt, keys)
			if err != nil {
				return err
			}
			outcome = kernels.SortArray(ctx, e.rt, a)
			if keys, err = contents(e, a); err != nil || keys == nil {
				return err
			}
		}
		if outcome != nil {
			slices.Sort(keys)
		}
		if e.onSims && errors.Is(outcome, hybrid.ErrDevice) {
			outcome = nil
		}
		return errors.Join(e.excuse(ctx, outcome), differ("the keys", want, keys))
	}, nil}
}

// jobber has workers, which fail and panic now and then, sum a job's numbers on the runtime.
func (e *episode) jobber(r *rand.Rand) actor {
	return actor{"jobs", func() error {
		s, calls := schedule.New(schedule.Options{Chunk: time.Millisecond, Attempts: 50}), atomic.Int64{}
		s.ReportTo(e.rt)
		for _, name := range []string{"a", "b", "c"} {
			if err := s.Add(schedule.Func(name, func(ctx context.Context, c schedule.Chunk) (any, error) {
				var count, sum int
				if n := calls.Add(1); n == 2 {
					return nil, errInjected
				} else if n == 5 {
					panic(errInjected)
				}
				err := hybrid.NewFor(e.rt, "job").Run(ctx, k.CountOver(hybrid.Range1(int(c.Lo), int(c.Hi)), &count, &sum))
				return sum, err
			})); err != nil {
				return err
			}
		}
		ctx, cancel := context.WithTimeout(context.Background(), time.Duration(r.Int64N(1<<(20+r.IntN(9))))) // workers that fail rest for long
		defer cancel()
		tasks, done, wrong := 1+r.IntN(5000), 0, error(nil)
		ticket, outcome := s.Submit(ctx, schedule.Job{Kind: "sum", Tasks: uint64(tasks), Commit: func(c schedule.Range, sum any) error {
			if done += int(c.Len()); sum != int(c.Len()*(c.Lo+c.Hi-1)/2) {
				wrong = fmt.Errorf("the sum of %v is %v", c, sum)
			}
			return nil
		}})
		if outcome == nil {
			outcome = ticket.Wait(context.Background())
		}
		if err := s.Close(context.Background()); err != nil || wrong != nil {
			return errors.Join(err, wrong)
		}
		if done > tasks || outcome == nil && done < tasks {
			return fmt.Errorf("%d of %d tasks were committed", done, tasks)
		}
		if outcome == nil {
			e.count("jobs finished", 1)
		}
		return e.excuse(ctx, outcome)
	}, nil}
}

// steerer watches, changes tuning at random, collects garbage, and harms the CUDA stand-in.
func (e *episode) steerer(r *rand.Rand) actor {
	return actor{"reports and steering", func() error {
		timeline := e.rt.StartTimeline()
		time.Sleep(time.Duration(r.IntN(1000)) * time.Microsecond)
		timeline.Stop()
		report := e.rt.Report()
		_, written := timeline.WriteTo(io.Discard)
		if err := errors.Join(written, json.NewEncoder(io.Discard).Encode(report)); err != nil || report.String() == "" {
			return errors.Join(errors.New("no report"), err)
		}
		if r.IntN(8) == 0 {
			runtime.GC()
		}
		tuners := report.Tuners
		if e.sims == nil && e.harm != harmless {
			e.standIn.Set(pick(r, cudatest.FailIn, cudatest.RefuseLaunches), 1+r.IntN(3))
			e.count("faults: CUDA stand-in", 1)
		} else if e.sims != nil {
			for _, l := range report.Loops {
				tuners = append(tuners, l.Tuning...)
			}
		}
		t := pick(r, tuners...)
		s := pick(r, hybrid.Steering{Pause: []string{t.ID}}, hybrid.Steering{Resume: []string{"*"}}, hybrid.Steering{Restart: []string{t.ID}})
		if len(t.Params) > 0 {
			if p := pick(r, t.Params...); p.Pinned {
				s.Release = []string{t.ID + "." + p.Name}
			} else {
				s.Set = param.Settings{t.ID + "." + p.Name: pick(r, p.Choices...)}
			}
		}
		return e.rt.Steer(s)
	}, nil}
}
