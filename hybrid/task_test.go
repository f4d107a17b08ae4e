package hybrid_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/hybrid"
	k "github.com/troika/troika/internal/testsupport/testkernels"
)

// queue is a Task whose submissions must succeed.
type queue struct {
	*hybrid.Task
	t *testing.T
}

func newQueue(t *testing.T, rt *hybrid.Runtime) queue { return queue{hybrid.NewTask(rt, "q"), t} }

func (q queue) add(calls ...hybrid.Call) {
	q.t.Helper()
	require.NoError(q.t, q.Submit(q.t.Context(), calls...))
}

// timed returns how long the tasks that f submits take.
func (q queue) timed(f func()) time.Duration {
	q.t.Helper()
	began := time.Now()
	f()
	require.NoError(q.t, q.Wait(q.t.Context()))
	return time.Since(began)
}

// simulate runs a test in virtual time on so many cores.
func simulate(t *testing.T, cores int, test func(t *testing.T)) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(cores))
	t.Setenv("TROIKA_CACHE", t.TempDir())
	synctest.Test(t, test)
}

func sleep(d time.Duration) hybrid.Call {
	return hybrid.Do(func() error { time.Sleep(d); return nil })
}

func fails(err error) hybrid.Call { return hybrid.Do(func() error { return err }) }

func plusOne(out, in *hybrid.Array[float64]) hybrid.Call {
	return k.ShiftOver(hybrid.Range1(0, out.Len()), out, in, 0)
}

func TestTasksOverlapUnlessTheyConflict(t *testing.T) {
	simulate(t, 4, func(t *testing.T) {
		rt := open(t, "cpu")
		q, a, second := newQueue(t, rt), zeros[int](t, rt, 1), sleep(time.Second)
		var words [4]int
		in, out := hybrid.In, hybrid.Out
		for i, c := range []struct {
			seconds int
			tasks   []hybrid.Call
		}{
			{1, []hybrid.Call{second.Using(in(a)), second.Using(in(a)), second.Using()}},
			{3, []hybrid.Call{second.Using(in(a)), second.Using(out(a)), second.Using(in(a)), second.Using(in(a))}},
			{1, []hybrid.Call{second.Using(out(&words[0])), second.Using(out(words[1:3])), second.Using(out(&words[3]))}},
			{2, []hybrid.Call{second.Using(out(&words[2])), second.Using(in(&words))}},
			{3, []hybrid.Call{second.Using(), second.Using(), second, second.Using(), second.Using()}},
			{2, []hybrid.Call{second.Using(), second.Using(), second.Using(), second.Using(), second.Using()}}, // four cores
		} {
			assert.Equal(t, time.Duration(c.seconds)*time.Second, q.timed(func() {
				for _, task := range c.tasks {
					q.add(task)
				}
			}).Round(time.Second/10), "case %d", i)
		}
	})
}

func TestTaskFailureSkipsOnlyItsDependants(t *testing.T) {
	for _, settled := range []bool{false, true} {
		simulate(t, 2, func(t *testing.T) {
			rt := open(t, "cpu")
			q, other := newQueue(t, rt), hybrid.NewTask(rt, "other")
			var x [6]*hybrid.Array[float64]
			for i := range x {
				x[i] = zeros[float64](t, rt, 1)
			}
			sum := 7.0
			q.add(plusOne(x[0], x[5]))
			q.add(sleep(time.Second).Using(), fails(io.EOF).Using(hybrid.In(x[0]), hybrid.Out(x[1])))
			if settled {
				time.Sleep(time.Minute)
			}
			q.add(plusOne(x[2], x[1]))                                         // reads what failed
			q.add(k.DotOver(hybrid.Range1(0, 1), x[2], x[2], &sum))            // reads what was skipped
			q.add(fails(io.ErrClosedPipe).Using(hybrid.In(&sum)))              // and through a pointer
			q.add(plusOne(x[3], x[0]))                                         // reads what it read
			q.add(plusOne(x[0], x[3]))                                         // overwrites what it read
			require.NoError(t, other.Submit(t.Context(), plusOne(x[4], x[2]))) // in another queue

			err := q.Wait(t.Context())
			failure, ok := errors.AsType[*hybrid.TaskError](err)
			require.True(t, ok)
			assert.Equal(t, int64(2), failure.Task)
			assert.ErrorIs(t, err, hybrid.ErrSkipped)
			assert.EqualError(t, err, "hybrid: task 2 of \"q\": EOF\nhybrid: 3 tasks of \"q\" were skipped after a failure")
			assert.ErrorIs(t, other.Wait(t.Context()), io.EOF)
			for i, want := range []float64{3, 0, 0, 2, 0} {
				assert.Equal(t, want, read(t, x[i])[0], "array %d", i)
			}
			assert.Equal(t, 7.0, sum)

			q.timed(func() { q.add(plusOne(x[2], x[1])) }) // the Wait has forgiven it
			assert.Equal(t, hybrid.TaskReport{Name: "q", Done: 4, Failed: 1, Skipped: 3, Devices: map[string]int64{"cpu": 4}}, rt.Report().Task("q"))
		})
	}
}

func TestTaskBarriersDependOnEverything(t *testing.T) {
	rt := open(t, "cpu")
	q, ran := newQueue(t, rt), false
	mark := hybrid.Do(func() error { ran = true; return nil })
	for _, pair := range [][2]hybrid.Call{{fails(io.EOF).Using(), mark}, {fails(io.EOF), mark.Using()}} {
		q.add(pair[0])
		q.add(pair[1])
		require.ErrorIs(t, q.Wait(t.Context()), hybrid.ErrSkipped)
	}
	q.timed(func() { q.add(fails(hybrid.Stop), mark); q.add(fails(hybrid.Stop)); q.add() })
	assert.False(t, ran)

	for range 100 {
		q.add(fails(io.EOF).Using())
	}
	assert.ErrorContains(t, q.Wait(t.Context()), "84 more tasks")
}

func TestTaskPanicsAndFaultsAreErrors(t *testing.T) {
	rt := open(t, "cpu")
	q, a, b := newQueue(t, rt), zeros[float64](t, rt, 4), zeros[float64](t, rt, 4)
	for text, f := range map[string]func() error{
		"oops":    func() error { panic("oops") },
		"EOF":     func() error { panic(io.EOF) },
		"nil map": func() error { var m map[int]int; m[0]++; return nil }, //nolint:staticcheck // on purpose
		"Goexit":  func() error { runtime.Goexit(); return nil },
	} {
		inPlace := hybrid.Func(func(hybrid.Part) error { return f() }, hybrid.Out(a))
		for _, calls := range [][]hybrid.Call{{hybrid.Do(f)}, {inPlace}, {plusOne(b, a), hybrid.Do(f)}} {
			q.add(calls...)
			err := q.Wait(t.Context())
			require.ErrorIs(t, err, hybrid.ErrPanic)
			require.ErrorContains(t, err, text)
			q.timed(func() { q.add(plusOne(a, b)) }) // nothing is left locked
		}
	}
	out, at := zeros[int](t, rt, 4), zeros[int](t, rt, 4)
	q.add(k.GatherOver(hybrid.Range1(0, 4), out, at, at))
	require.ErrorIs(t, q.Wait(t.Context()), hybrid.ErrFault)
	q.add(hybrid.Func(func(hybrid.Part) error { return nil }, hybrid.In(out)))
	require.ErrorIs(t, q.Wait(t.Context()), hybrid.ErrPoisoned)
}

func TestTasksAreRefusedAtSubmit(t *testing.T) {
	rt := open(t, "cpu")
	q, data := newQueue(t, rt), make([]float64, 8)
	a, b, foreign := zeros[float64](t, rt, 4), zeros[float64](t, rt, 4), zeros[float64](t, open(t, "cpu"), 4)
	shift := func(out, in *hybrid.Array[float64], by int) hybrid.Call {
		return k.ShiftOver(hybrid.Range1(0, 3), out, in, by)
	}
	for i, c := range []struct {
		alike, bad hybrid.Call // one that is accepted must not vouch for the other
		want       error
	}{
		{shift(a, b, 1), shift(a, b, 2), hybrid.ErrRange},
		{shift(a, b, 1), shift(a, zeros[float64](t, rt, 3), 1), hybrid.ErrRange},
		{shift(a, b, 1), shift(a, a, 1), hybrid.ErrOverlap},
		{shift(wrap(t, rt, data[:4]), wrap(t, rt, data[4:]), 1), shift(wrap(t, rt, data[:4]), wrap(t, rt, data[1:5]), 1), hybrid.ErrOverlap},
		{shift(a, b, 1), shift(a, foreign, 1), hybrid.ErrInvalid},
		{shift(a, b, 1), shift(a, nil, 1), hybrid.ErrInvalid},
		{sleep(0), hybrid.Call{}, hybrid.ErrInvalid},
		{sleep(0), shift(a, b, 1).Using(), hybrid.ErrInvalid},
		{sleep(0), sleep(0).Using(hybrid.In(3)), hybrid.ErrInvalid},
		{sleep(0), sleep(0).Using(hybrid.In(nil)), hybrid.ErrInvalid},
		{sleep(0), sleep(0).Using(hybrid.In((*hybrid.Array[int])(nil))), hybrid.ErrInvalid},
		{sleep(0), hybrid.Func(nil), hybrid.ErrInvalid},
	} {
		q.add(c.alike)
		assert.ErrorIs(t, q.Submit(t.Context(), c.bad), c.want, "case %d", i)
	}
	require.NoError(t, q.Wait(t.Context()))
	assert.ErrorIs(t, hybrid.NewTask(nil, "").Submit(t.Context()), hybrid.ErrInvalid)
	assert.ErrorIs(t, hybrid.NewTask(nil, "").Wait(t.Context()), hybrid.ErrInvalid)
}

func TestSubmitBlocksAtTheLimit(t *testing.T) {
	simulate(t, 2, func(t *testing.T) {
		q, began, ran := newQueue(t, open(t, "cpu")), time.Now(), 0
		count := hybrid.Do(func() error { ran++; return nil })
		q.add(sleep(time.Minute))
		q.add(sleep(time.Hour))
		for range hybrid.MaxPending - 2 {
			q.add(count)
		}
		assert.Zero(t, time.Since(began))
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		require.ErrorIs(t, q.Submit(ctx, count), context.DeadlineExceeded)
		require.ErrorIs(t, q.Wait(ctx), context.DeadlineExceeded)
		q.add(count)
		assert.Equal(t, time.Minute, time.Since(began))
		require.NoError(t, q.Wait(t.Context()))
		assert.Equal(t, hybrid.MaxPending-1, ran)
	})
}

func TestTasksThatHaveNotStartedAreCancelledOrClosed(t *testing.T) {
	simulate(t, 2, func(t *testing.T) {
		rt := open(t, "cpu")
		q, a, b := newQueue(t, rt), zeros[float64](t, rt, 1), zeros[float64](t, rt, 1)
		ctx, cancel := context.WithCancelCause(t.Context())
		require.NoError(t, errors.Join(q.Submit(ctx, sleep(time.Second)), q.Submit(ctx, plusOne(a, b))))
		synctest.Wait()
		cancel(io.EOF)
		err := q.Wait(t.Context())
		require.ErrorIs(t, err, context.Canceled)
		require.ErrorIs(t, err, io.EOF)
		assert.Zero(t, read(t, a)[0])

		q.add(sleep(time.Second))
		q.add(plusOne(a, b))
		require.NoError(t, b.Close())
		require.ErrorIs(t, q.Wait(t.Context()), hybrid.ErrClosed)

		began := time.Now()
		for range 3 {
			q.add(sleep(time.Second))
		}
		synctest.Wait()
		require.NoError(t, rt.Close())
		assert.Equal(t, time.Second, time.Since(began))
		require.ErrorIs(t, q.Submit(t.Context(), sleep(0)), hybrid.ErrClosed)
		require.ErrorIs(t, q.Wait(t.Context()), hybrid.ErrClosed)
	})
}

func TestTinyTaskThatTurnsLongHoldsUpNoOther(t *testing.T) {
	simulate(t, 2, func(t *testing.T) {
		q := newQueue(t, open(t, "cpu"))
		pair := func(d time.Duration) func() {
			return func() { q.add(sleep(d).Using()); q.add(sleep(d).Using()) }
		}
		for range 50 {
			q.timed(pair(0))
		}
		assert.Less(t, q.timed(pair(time.Second)), 1010*time.Millisecond)
	})
}

func TestTasksMaySubmitTasks(t *testing.T) {
	q := newQueue(t, open(t, "cpu"))
	var leaves atomic.Int64
	var tree func(depth int) hybrid.Call
	tree = func(depth int) hybrid.Call {
		return hybrid.Do(func() error {
			if depth == 0 {
				leaves.Add(1)
				return nil
			}
			return errors.Join(q.Submit(t.Context(), tree(depth-1)), q.Submit(t.Context(), tree(depth-1)))
		}).Using()
	}
	q.timed(func() { q.add(tree(10)) })
	assert.Equal(t, int64(1024), leaves.Load())
}

func TestManyTasksLeaveNothingBehind(t *testing.T) {
	rt := open(t, "cpu")
	q, a := newQueue(t, rt), from(t, rt, []float64{3})
	sums := make([]float64, trials(300_000))
	live := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	before := live()
	q.timed(func() {
		for i := range sums {
			if err := q.Submit(t.Context(), k.DotOver(hybrid.Range1(0, 1), a, a, &sums[i])); err != nil {
				t.Fatal(err)
			}
		}
	})
	assert.Less(t, live()-before, 16<<20)
	for _, sum := range sums {
		if sum != 9 {
			t.Fatalf("a sum is %v", sum)
		}
	}
	stacks := make([]byte, 1<<20)
	assert.Eventually(t, func() bool {
		return !bytes.Contains(stacks[:runtime.Stack(stacks, true)], []byte("tasks.(*worker)"))
	}, 10*time.Second, time.Millisecond)
}
