package corpus

import (
	"math"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	raw "unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/fixture/geom"
	generated "github.com/troika/troika/fixture/internal/troikavec"
	api "github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/runtime/footprint"
	"github.com/troika/troika/internal/runtime/variables"
)

func descriptor(f any) *abi.Kernel {
	name := runtime.FuncForPC(reflect.ValueOf(f).Pointer()).Name()
	return generated.Kernels[slices.IndexFunc(generated.Kernels, func(k *abi.Kernel) bool { return strings.HasSuffix(name, "."+k.Name) })]
}

func view[T any](s []T) abi.View {
	return abi.View{Data: raw.Pointer(&s[0]), Len: [abi.MaxRank]int{len(s)}, Stride: [abi.MaxRank]int{1}}
}

func run(k *abi.Kernel, lo, hi, scalar int, views ...abi.View) (fault int) {
	span := abi.Span{Lo: [3]int{lo}, Hi: [3]int{hi}}
	scalars := []uint64{uint64(scalar)}
	if k.Origin.ScalarBytes == 0 {
		scalars = variables.Watch(k, func(*abi.Variable) bool { return false }).Current().Scalars(nil)
	}
	k.Go(&abi.Frame{Views: &views[0], Scalars: raw.Pointer(raw.SliceData(scalars))}, &span)
	return span.Fault
}

func TestLanguage(t *testing.T) {
	const n = 4000
	rng := rand.New(rand.NewPCG(1, 2))
	ints := []int64{0, 1, -1, 2, 63, 64, 128, 255, math.MinInt64, math.MaxInt64, math.MinInt32, 1<<53 + 1<<29 + 1}
	reals := []float64{0, math.Copysign(0, -1), 0.5, -2.5, 1e-310, 1e300, 1e-40, math.Inf(1), math.Inf(-1), math.NaN()}
	a, f := make([]int64, n+1), make([]float64, n+1)
	for i := range a {
		if a[i], f[i] = int64(rng.Uint64())>>rng.IntN(64), rng.NormFloat64()*100; rng.IntN(3) == 0 {
			a[i], f[i] = ints[rng.IntN(len(ints))], reals[rng.IntN(len(reals))]
		}
	}
	for _, kernel := range []func(int, []uint64, []int64, []float64){integers, bitTricks, floats, control, order, aggregates, generics, tables, closures, complexes, slicing, iterators, library, methodValues, refilled, handCleared} {
		k := descriptor(kernel)
		want, got := make([]uint64, n), make([]uint64, n)
		require.Zero(t, run(k, 0, n, 0, view(got), view(a), view(f)), k.Name)
		for i := range n {
			kernel(i, want, a, f)
			require.Equal(t, want[i], got[i], "%s of %v and %v", k.Name, a[i:i+2], f[i:i+2])
		}
	}
}

// A call fails just when Go panics, and otherwise reads only within its footprint.
func TestFootprintsAreSound(t *testing.T) {
	a := make([]uint64, 64)
	for j := range a {
		a[j] = 1 << j
	}
	for _, kernel := range []func(int, []uint64, []uint64, int){
		periodic, clamped, scaled, wrapBelow, wrapEqual, wrapHelper, wrapInTurn, clampByHand, window, strided,
		triangle, emptyLoop, earlyExit, bothArms, fromTable, narrow, unsigned, resliced,
	} {
		k, succeeded := descriptor(kernel), 0
		for n := -3; n < 14; n++ {
			for lo := -shift; lo < 12; lo++ {
				for hi := lo + 1; hi < 20; hi++ {
					want, got := make([]uint64, 32), make([]uint64, 32)
					panicked := false
					func() {
						defer func() { panicked = recover() != nil }()
						for i := lo; i < hi; i++ {
							kernel(i, want, a, n)
						}
					}()
					shapes := []footprint.Shape{{len(got)}, {len(a)}}
					accesses := footprint.Evaluate(k, footprint.Box{Rank: 1, Lo: footprint.PerAxis{lo}, Hi: footprint.PerAxis{hi}}, shapes, []uint64{uint64(n)})
					failed := footprint.Prove(k, accesses, shapes) != nil || run(k, lo, hi, n, view(got), view(a)) != 0
					if failed != panicked || !failed && !slices.Equal(want, got) {
						t.Fatalf("%s over %d to %d with n = %d: failed %v, Go panicked %v\n%x\n%x", k.Name, lo, hi, n, failed, panicked, got, want)
					}
					for i := lo; i < hi && !failed; i++ {
						if stray := want[i+shift] &^ reach(accesses, i); stray != 0 {
							t.Fatalf("%s at %d of %d to %d with n = %d reads %#x outside its footprint", k.Name, i, lo, hi, n, stray)
						}
						succeeded++
					}
				}
			}
		}
		assert.Greater(t, succeeded, 100, k.Name)
	}
}

// reach returns a bit for each element of array 1 that point i may read.
func reach(accesses []footprint.Access, i int) (set uint64) {
	for _, x := range accesses {
		for _, rows := range x.Subs[0].Rows(&footprint.Box{Rank: 1, Lo: footprint.PerAxis{i}, Hi: footprint.PerAxis{i + 1}}, 64) {
			for j := rows[0]; j < rows[1] && x.Array == 1; j++ {
				set |= 1 << j
			}
		}
	}
	return set
}

func TestPeriodicIdiomsAreHalos(t *testing.T) {
	for _, kernel := range []any{periodic, wrapBelow, wrapEqual, wrapHelper, wrapInTurn} {
		k := descriptor(kernel)
		for _, x := range footprint.Evaluate(k, footprint.Box{Rank: 1, Hi: footprint.PerAxis{10}}, []footprint.Shape{{32}, {64}}, []uint64{10}) {
			if s := x.Subs[0]; x.Array == 1 {
				assert.Equal(t, []int{1, 10, 0}, []int{s.Coef[0], s.Wrap, s.Hi - s.Lo}, k.Name)
			}
		}
	}
}

func wrapped[T any](t *testing.T, rt *api.Runtime, data []T, shape ...int) *api.Array[T] {
	a, err := api.Wrap(rt, data, shape...)
	require.NoError(t, err)
	return a
}

func TestConstructors(t *testing.T) {
	rt, do := open(t)

	out, ten := make([]int, 2), 10.0
	require.NoError(t, do(unsafeOver(api.Range1(0, 2), wrapped(t, rt, out, 2), -1, true, &ten, 200, wrapped(t, rt, []uint8{0}, 1))))
	assert.Equal(t, []int{209, 209}, out)

	var total metres
	var least int8
	var most uint16
	ps := []particle{{alive: true}, {id: 1}, {alive: true, id: 2}, {alive: true, id: 3}}
	require.NoError(t, do(MoveOver(api.Range2(0, 2, 0, 2), wrapped(t, rt, ps, 2, 2), [3]metres{1, 2, 4}, geom.Opaque{Open: -5}, &total, &least, &most)))
	assert.Equal(t, []any{metres(2), int8(-6), uint16(1), [3]metres{2: 4}}, []any{total, least, most, ps[2].pos})

	keys, counts, sums := []int{1, 0, 1, 0, 1}, []int8{0, 7}, make([]float64, 4)
	call := tallyOver(api.Range1(0, 5), wrapped(t, rt, keys, 5), wrapped(t, rt, counts, 2), wrapped(t, rt, sums, 2, 2), wrapped(t, rt, []float64{1e30, 2, 1, 3, -1e30}, 5))
	require.NoError(t, do(call))
	assert.Equal(t, []any{[]int8{-2, 4}, []float64{0, 5, 1, 0}}, []any{counts, sums})
	keys[3] = 2
	assert.ErrorContains(t, do(call), "signatures.go:34")

	var sum float64
	a, b, c := make([]int8, 4), make([]uint64, 4), make([]int, 4)
	require.NoError(t, do(saturateOver(api.Range1(0, 4), wrapped(t, rt, []float64{math.NaN(), 1e30, -1e30, -3.9}, 4), wrapped(t, rt, a, 4), wrapped(t, rt, b, 4), wrapped(t, rt, c, 4), &sum)))
	assert.Equal(t, []any{[]int8{0, 127, -128, -3}, []uint64{0, math.MaxUint64, 0, 0}, []int{0, math.MaxInt, math.MinInt, -3}, 6.0}, []any{a, b, c, sum})

	u := slices.Repeat([]int{1}, 9)
	require.NoError(t, do(redBlackOver(api.Range2(1, 3, 1, 3).Checker(1), wrapped(t, rt, u, 3, 3))))
	assert.Equal(t, []int{1, 1, 1, 1, 1, 3, 1, 3, 1}, u)
}
