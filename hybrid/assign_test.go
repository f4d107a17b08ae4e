package hybrid_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/device"
	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/testsupport/simdev"
	k "github.com/troika/troika/internal/testsupport/testkernels"
)

// growFeeds makes a random chain whose calls pass scalars to each other. A Do, if it may
// have any, looks at them and changes one.
func (w *world) growFeeds(functions bool) {
	w.calls, w.plain, w.names = nil, nil, nil
	for range 3 + w.IntN(6) {
		a, i, j := w.grids[w.IntN(3)], w.IntN(3), w.IntN(3)
		switch kind := w.IntN(9); {
		case kind < 2:
			rows := w.ny * min(w.IntN(20), 1)
			w.add(fmt.Sprint("total", i), k.TotalOver(hybrid.Range2(0, rows, 0, w.nx), a.Array, &w.got[i]), func() {
				w.want[i] = leafSum(rows, 0, w.nx, func(y, x int) float64 { return a.rows[y][x] })
			})
		case kind < 4:
			w.over(fmt.Sprint("nudge", i), w.ny, w.nx, 0, func(x hybrid.Box2) hybrid.Call { return k.NudgeOver(x, a.Array, &w.got[i]) },
				func(y, x int) { k.Nudge(y, x, a.rows, &w.want[i]) })
		case kind < 6:
			w.add(fmt.Sprint("assign", i, "=", j), hybrid.Assign(&w.got[i], &w.got[j]), func() { w.want[i] = w.want[j] })
		case kind == 6: // the pairs overlap
			pair := func(v *[3]float64, at int) *[2]float64 { return (*[2]float64)(v[at%2:]) }
			w.add("assign pair", hybrid.Assign(pair(&w.got, i), pair(&w.got, i+1)), func() { *pair(&w.want, i) = *pair(&w.want, i+1) })
		case kind == 7 && functions:
			mix := func(v *[3]float64) { v[i] = math.Mod(v[0]+v[1]+v[2], 7) }
			w.add("do", hybrid.Do(func() error { mix(&w.got); return nil }).Using(hybrid.Out(&w.got)), func() { mix(&w.want) })
		default:
			w.grow(8)
		}
	}
}

// follow runs some steps in plain Go, and compares.
func (w *world) follow(steps int, what ...any) {
	w.t.Helper()
	for range steps {
		for _, f := range w.plain {
			f()
		}
	}
	chain := fmt.Sprint(what, steps, " steps of ", strings.Join(w.names, " "))
	require.Equal(w.t, w.want, w.got, chain)
	for _, g := range w.grids {
		same(w.t, g.data, read(w.t, g.Array), chain)
	}
}

func checkFeeds(t *testing.T, rt *hybrid.Runtime, seeds int) {
	for seed := range seeds {
		w := newWorldOf(t, rt, rand.New(rand.NewPCG(uint64(seed), 31)), 14, 10)
		w.got, w.want = [3]float64{1, 2, 3}, [3]float64{1, 2, 3}
		w.growFeeds(seed%2 == 0)
		for _, steps := range []int{1, 2 + w.IntN(6)} {
			require.NoError(t, hybrid.NewFor(rt, "feeds").Repeat(t.Context(), steps, w.calls...))
			w.follow(steps, "seed", seed)
		}
		if rt.Ranks() > 1 {
			continue
		}
		q := newQueue(t, rt)
		q.add(w.calls...)
		for _, c := range w.calls {
			q.add(c)
		}
		require.NoError(t, q.Wait(t.Context()))
		w.follow(2, "tasks, seed", seed)
	}
}

func TestScalarsPassAlongRandomChains(t *testing.T) {
	for _, devices := range []string{"cpu", "sim:0", "cpu=1,sim=2", "sim:0=1,sim:1=1"} {
		t.Run(devices, func(t *testing.T) {
			checkFeeds(t, open(t, devices, &simdev.Device{}, &simdev.Device{}), trials(120))
		})
	}
	t.Run("ranks", func(t *testing.T) {
		options := func(rank int) []hybrid.Option { return withSims([]string{"cpu", "sim:0"}[rank%2], &simdev.Device{}) }
		onRanks(t, 3, options, func(rt *hybrid.Runtime) { checkFeeds(t, rt, trials(30)) })
	})
}

// ledger is a chain in which each step needs the totals of the two before.
type ledger struct {
	u           *hybrid.Array[float64]
	total, last float64
	step        []hybrid.Call
}

func newLedger(t *testing.T, rt *hybrid.Runtime) *ledger {
	l, all := &ledger{u: from(t, rt, noise[float64](1, 13*9), 13, 9)}, hybrid.Range2(0, 13, 0, 9)
	l.step = []hybrid.Call{
		k.NudgeOver(all, l.u, &l.last), hybrid.Assign(&l.last, &l.total),
		k.TotalOver(all, l.u, &l.total), k.NudgeOver(all, l.u, &l.total),
	}
	return l
}

// requireSteps compares the ledger with one that has run some steps on the CPU.
func (l *ledger) requireSteps(t *testing.T, steps int, what ...any) {
	t.Helper()
	rt := open(t, "cpu")
	want := newLedger(t, rt)
	require.NoError(t, hybrid.NewFor(rt, "ledger").Repeat(t.Context(), steps, want.step...))
	require.Equal(t, [2]float64{want.total, want.last}, [2]float64{l.total, l.last}, what)
	data := make([]float64, l.u.Len())
	if err := l.u.Read(data); !errors.Is(err, hybrid.ErrPoisoned) {
		require.NoError(t, err)
		same(t, read(t, want.u), data, what)
	}
}

func TestResultsStayOnALoneAccelerator(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // where no step is slow, so rounds are long
		waits := 0
		rt := open(t, "sim", &simdev.Device{Fail: func(op string) error {
			if op == "wait" {
				waits++
			}
			return nil
		}})
		l, loop := newLedger(t, rt), hybrid.NewFor(rt, "ledger")
		require.NoError(t, loop.Repeat(t.Context(), 10, l.step...))

		waits = 0
		require.NoError(t, loop.Repeat(t.Context(), 200, l.step...))
		require.Equal(t, 1, waits)

		waits = 0
		look := hybrid.Do(func() error { return nil })
		require.NoError(t, loop.Repeat(t.Context(), 10, slices.Concat(l.step, l.step, []hybrid.Call{look})...))
		require.Equal(t, 10, waits)
		l.requireSteps(t, 230)
	})
}

func TestResultsStayOnOpenCL(t *testing.T) {
	if testing.Short() {
		t.Skip("compiles kernels")
	}
	t.Setenv("TROIKA_TUNE", "off")
	rt := open(t, "opencl:0")
	l := newLedger(t, rt)
	require.NoError(t, hybrid.NewFor(rt, "ledger").Repeat(t.Context(), 100, l.step...))
	l.requireSteps(t, 100)
}

// The host finishes a round that the device gives up, from the values that it left.
func TestVariablesMatchTheStepsThatRanAfterAFailure(t *testing.T) {
	for _, op := range []string{"alloc", "upload", "launch", "wait"} {
		for _, cause := range []error{errors.New("bus"), device.ErrLost} {
			for nth := range int64(12) {
				synctest.Test(t, func(t *testing.T) {
					rt := open(t, "sim", failing(op, 1+nth, cause))
					l := newLedger(t, rt)
					err := hybrid.NewFor(rt, "ledger").Repeat(t.Context(), 6, l.step...)
					if err != nil {
						require.ErrorIs(t, err, hybrid.ErrDevice)
					}
					l.requireSteps(t, stepsOf(err, 6), op, cause, nth, err)
				})
			}
		}
	}
}

// The device leaves before the Do, so the host passes the results on after it.
func TestAStepEndsOnTheHostAfterItsDeviceFails(t *testing.T) {
	rt := open(t, "sim", failing("launch", 2, errors.New("busy")))
	l := newLedger(t, rt)
	look := hybrid.Do(func() error { l.requireSteps(t, 1); return nil })
	err := hybrid.NewFor(rt, "ledger").Repeat(t.Context(), 5, slices.Concat(l.step, []hybrid.Call{look}, l.step)...)
	require.ErrorIs(t, err, hybrid.ErrDevice)
	require.Equal(t, 1, stepsOf(err, 5))
	l.requireSteps(t, 2)
}

func TestVariablesMatchTheStepsThatRanAfterAFaultOrCancellation(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	launches := 0
	rt := open(t, "sim", &simdev.Device{Fail: func(op string) error {
		if op == "launch" {
			if launches++; launches == 20 {
				cancel()
			}
		}
		return nil
	}})
	l, loop := newLedger(t, rt), hybrid.NewFor(rt, "ledger")
	err := loop.Repeat(ctx, 1<<20, l.step...)
	require.ErrorIs(t, err, context.Canceled)
	steps := stepsOf(err, 0)
	l.requireSteps(t, steps)

	nothing := zeros[int](t, rt, 1)
	divide := k.GatherOver(hybrid.Range1(0, 1), zeros[int](t, rt, 1), nothing, nothing)
	require.ErrorIs(t, loop.Repeat(t.Context(), 9, append(l.step, divide)...), hybrid.ErrFault)
	l.requireSteps(t, steps)
}

// A subscript needs its value on the host, and a byte is too small for a device to keep.
func TestScalarsThatPassThroughTheHost(t *testing.T) {
	for _, devices := range []string{"cpu", "sim"} {
		rt := open(t, devices, &simdev.Device{})
		in, out := from(t, rt, []float64{0, 1, 2, 3, 4, 5}), zeros[float64](t, rt, 2)
		var count, sum, by, before int
		shift := []hybrid.Call{
			k.ShiftByOver(hybrid.Range1(0, 2), out, in, &by), hybrid.Assign(&by, &before),
			hybrid.Assign(&before, &sum), k.CountOver(hybrid.Range1(0, 3), &count, &sum),
		}
		for _, want := range [][]float64{{0, 1}, {3, 4}} {
			require.NoError(t, hybrid.NewFor(rt, "shift").Repeat(t.Context(), 2, shift...))
			require.Equal(t, want, read(t, out))
		}

		flags := [3]bool{true}
		require.NoError(t, hybrid.NewFor(rt, "flags").Repeat(t.Context(), 2,
			hybrid.Assign(&flags[2], &flags[1]), hybrid.Assign(&flags[1], &flags[0]), shift[3]))
		require.Equal(t, [3]bool{true, true, true}, flags)
	}
}

func TestAssignReachesWrappedSlices(t *testing.T) {
	rt, data, got := open(t, "cpu,sim", &simdev.Device{}), []float64{0, 10}, 0.0
	u := wrap(t, rt, data)
	require.NoError(t, hybrid.NewFor(rt, "wrapped").Repeat(t.Context(), 2,
		plusOne(u, u), hybrid.Assign(&got, &data[0]), hybrid.Assign(&data[0], &data[1])))
	require.Equal(t, []float64{12, 12, 12}, append(data, got))
}

func TestAssignIsRefused(t *testing.T) {
	loop, x, text := hybrid.NewFor(open(t, "cpu"), "refused"), 1, "text"
	for why, c := range map[string]hybrid.Call{
		"nil pointer":  hybrid.Assign(&x, nil),
		"through a":    hybrid.Assign(nil, &x),
		"type string":  hybrid.Assign(&text, &text),
		"only to a Do": hybrid.Assign(&x, &x).Using(),
	} {
		err := loop.Run(t.Context(), c)
		require.ErrorIs(t, err, hybrid.ErrInvalid)
		require.ErrorContains(t, err, why)
	}
}
