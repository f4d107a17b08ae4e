package hybrid_test

import (
	"bytes"
	"io"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
	"time"
	"unsafe"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/runtime/engine"
	"github.com/troika/troika/internal/runtime/memory"
	k "github.com/troika/troika/internal/testsupport/testkernels"
	"github.com/troika/troika/npy"
)

func temp[T any](t testing.TB, rt *hybrid.Runtime, shape ...int) *hybrid.Array[T] {
	t.Helper()
	a, err := hybrid.NewTemp[T](rt, shape...)
	require.NoError(t, err)
	return a
}

// stored reports whether anything has been written to an array's own memory on the host.
func stored[T any](a *hybrid.Array[T]) bool {
	s := (*engine.Handle)(a).Array().Store()
	return slices.ContainsFunc(memory.BytesAt(s.Data, s.Bytes()), func(b byte) bool { return b != 0 })
}

// sameAsWhole runs a chain with a temporary and with an ordinary array in its place. The chain
// updates u, which has the same shape. It reports whether the temporary was stored.
func sameAsWhole[T float32 | float64](t *testing.T, rt *hybrid.Runtime, shape []int, chain func(scratch, u *hybrid.Array[T]) []hybrid.Call) bool {
	t.Helper()
	whole, scratch := zeros[T](t, rt, shape...), temp[T](t, rt, shape...)
	data := noise[T](1, whole.Len())
	want, got := from(t, rt, data, shape...), from(t, rt, data, shape...)
	for _, steps := range []int{1, 9} {
		require.NoError(t, hybrid.NewFor(rt, "whole").Repeat(t.Context(), steps, chain(whole, want)...))
		require.NoError(t, hybrid.NewFor(rt, "piped").Repeat(t.Context(), steps, chain(scratch, got)...))
		same(t, read(t, want), read(t, got))
	}
	return stored(scratch)
}

func TestTempsStayOutOfMemory(t *testing.T) {
	shrink(t)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(3))
	rt := open(t, "cpu")
	type doubles = *hybrid.Array[float64]
	type singles = *hybrid.Array[float32]
	const ny, nx, n = 300, 40, 50_000
	all, inner := hybrid.Range2(0, ny, 0, nx), hybrid.Range2(1, ny-1, 1, nx-1)
	var sum, most float64
	var cube float32

	require.False(t, sameAsWhole(t, rt, []int{ny, nx}, func(s, u doubles) []hybrid.Call {
		return []hybrid.Call{k.ClampOver(all, s, u, &sum, &most), k.HeatOver(inner, u, s, 0.1)}
	}), "in place, with results")
	require.False(t, sameAsWhole(t, rt, []int{ny, nx}, func(s, u doubles) []hybrid.Call {
		return []hybrid.Call{k.TorusOver(all, s, u), k.TorusOver(all, u, s)}
	}), "periodic")
	require.False(t, sameAsWhole(t, rt, []int{ny, nx}, func(s, u doubles) []hybrid.Call {
		return []hybrid.Call{k.TotalOver(all, u, &sum), k.TorusOver(all, s, u), k.NudgeOver(all, s, &sum), k.HeatOver(inner, u, s, 0.1)}
	}), "a call in the middle loads an earlier result")
	require.False(t, sameAsWhole(t, rt, []int{n}, func(s, u doubles) []hybrid.Call {
		return []hybrid.Call{k.ShiftOver(hybrid.Range1(0, n-3), s, u, 3), k.DotOver(hybrid.Range1(5, n-3), s, s, &sum), k.ShiftOver(hybrid.Range1(70, n), u, s, -70)}
	}), "one axis")
	require.False(t, sameAsWhole(t, rt, []int{3, ny, nx}, func(s, u singles) []hybrid.Call {
		return []hybrid.Call{k.PlanesOver(inner, s, u), k.PlanesOver(hybrid.Range2(2, ny-2, 2, nx-1), u, s)}
	}), "rows on the second axis")
	require.False(t, sameAsWhole(t, rt, []int{90, 9, 20}, func(s, u singles) []hybrid.Call {
		return []hybrid.Call{k.CubeOver(hybrid.Range3(1, 89, 1, 8, 0, 19), s, u, &cube), k.CubeOver(hybrid.Range3(2, 88, 2, 7, 0, 18), u, s, &cube)}
	}), "three axes")
	require.True(t, sameAsWhole(t, rt, []int{ny, nx}, func(s, u doubles) []hybrid.Call {
		return []hybrid.Call{k.TorusOver(all, s, u), hybrid.Do(func() error { return nil }), k.TorusOver(all, u, s)}
	}), "across a Do")
}

func TestRanksStoreOnlyTheEdgesOfTemps(t *testing.T) {
	shrinkRanks(t)
	const ny, nx = 2000, 16
	onRanks(t, 2, nil, func(rt *hybrid.Runtime) {
		var scratch *hybrid.Array[float64]
		sameAsWhole(t, rt, []int{ny, nx}, func(s, u *hybrid.Array[float64]) []hybrid.Call {
			scratch = s
			return []hybrid.Call{k.HeatOver(hybrid.Range2(1, ny-1, 1, nx-1), s, u, 0.2), k.HeatOver(hybrid.Range2(2, ny-2, 2, nx-2), u, s, 0.1)}
		})
		s, rows := (*engine.Handle)(scratch).Array().Store(), 0
		for y := range ny {
			if *(*float64)(unsafe.Add(s.Data, s.Offset(y*nx+1))) != 0 {
				rows++
			}
		}
		require.Less(t, rows, ny/5)
	})
}

func TestTempsEverywhere(t *testing.T) {
	shrink(t)
	everywhere(t, func(t *testing.T, rt *hybrid.Runtime) {
		sameAsWhole(t, rt, []int{70, 50}, func(s, u *hybrid.Array[float64]) []hybrid.Call {
			return []hybrid.Call{k.HeatOver(hybrid.Range2(1, 69, 1, 49), s, u, 0.2), k.HeatOver(hybrid.Range2(2, 68, 2, 48), u, s, 0.1)}
		})
	})
}

func TestFusedLaunchesDoNotStoreTemps(t *testing.T) {
	if testing.Short() {
		t.Skip("compiles kernels")
	}
	const n = 90
	chain := func(rt *hybrid.Runtime, s *hybrid.Array[float64]) []float64 {
		u, out := from(t, rt, noise[float64](1, n*n), n, n), zeros[float64](t, rt, n, n)
		require.NoError(t, hybrid.NewFor(rt, "fused").Run(t.Context(),
			k.HeatOver(hybrid.Range2(1, n-1, 1, n-1), s, u, 0.2), k.WideOver(hybrid.Range2(4, n-4, 4, n-4), out, s)))
		return read(t, out)
	}
	cpu := open(t, "cpu")
	want := chain(cpu, zeros[float64](t, cpu, n, n))
	t.Setenv("TROIKA_PARAMS", "fused_steps=1")
	rt := open(t, "opencl:0")
	const tries, pause = 600, 100 * time.Millisecond // the program compiles in the background
	for range tries {
		s := temp[float64](t, rt, n, n)
		same(t, want, chain(rt, s))
		require.NoError(t, (*engine.Handle)(s).Array().Store().Gather())
		if !stored(s) {
			return
		}
		time.Sleep(pause)
	}
	t.Fatal("the temporary array is still stored")
}

func TestReadsOfUnwrittenTempsAreRefused(t *testing.T) {
	rt := open(t, "cpu")
	const n = 20
	u, s := from(t, rt, noise[float64](1, n*n), n, n), temp[float64](t, rt, n, n)
	line, flat := zeros[float64](t, rt, n*n), temp[float64](t, rt, n*n)
	ints, table := zeros[int](t, rt, n), temp[int](t, rt, n)
	box := func(margin int) hybrid.Box2 { return hybrid.Range2(margin, n-margin, margin, n-margin) }
	var sum float64
	by := 0
	for _, c := range []struct {
		want  string // nothing, if the chain is sound
		calls []hybrid.Call
	}{
		{"reads u[0][0]", []hybrid.Call{k.TotalOver(box(0), s, &sum), k.TorusOver(box(0), s, u)}},
		{"reads u[1][0]", []hybrid.Call{k.HeatOver(box(1), s, u, 1), k.HeatOver(box(1), u, s, 1)}},
		{"reads out[3][3]", []hybrid.Call{k.WideOver(box(3), s, u)}},
		{"may read u[", []hybrid.Call{k.HeatOver(box(1), s, u, 1), k.TorusOver(box(0), u, s)}},
		{"reads u[1][2]", []hybrid.Call{k.HeatOver(box(1).Checker(0), s, u, 1), k.TotalOver(box(1), s, &sum)}},
		{"", []hybrid.Call{k.HeatOver(box(1).Checker(0), s, u, 1), k.HeatOver(box(1).Checker(1), s, u, 1), k.TotalOver(box(1), s, &sum)}},
		{"", []hybrid.Call{k.HeatOver(box(1).Checker(1), s, u, 1), k.TotalOver(hybrid.Range2(2, n-1, 1, n-1).Checker(1), s, &sum)}},
		{"reads flat[1]", []hybrid.Call{k.FlattenOver(box(1), flat, u, n), k.FlatStencilOver(box(1), u, flat, n)}},
		{"", []hybrid.Call{k.FlattenOver(box(1), flat, u, n), k.FlatStencilOver(box(2), u, flat, n)}},
		{"may read in[5]", []hybrid.Call{k.ShiftOver(hybrid.Range1(0, 5), flat, line, 0), k.ShiftByOver(hybrid.Range1(0, 5), line, flat, &by)}},
		{"may read in[0]", []hybrid.Call{k.GatherOver(hybrid.Range1(0, n), ints, table, zeros[int](t, rt, n))}},
	} {
		before := read(t, u)
		err := hybrid.NewFor(rt, "check").Repeat(t.Context(), 2, c.calls...)
		if c.want == "" {
			require.NoError(t, err)
			continue
		}
		require.ErrorIs(t, err, hybrid.ErrInvalid, c.want)
		require.ErrorContains(t, err, "is temporary, and the call "+c.want)
		same(t, before, read(t, u))
	}
}

func TestTempsServeOnlyKernels(t *testing.T) {
	rt := open(t, "cpu")
	s, u, data := temp[float64](t, rt, 4), zeros[float64](t, rt, 4), make([]float64, 4)
	loop, nothing := hybrid.NewFor(rt, "misuse"), func(int, []float64) error { return nil }
	for name, err := range map[string]error{
		"Read":       s.Read(data),
		"ReadAt":     s.ReadAt(data[:1], 0),
		"Write":      s.Write(data),
		"ReadOwned":  s.ReadOwned(nothing),
		"WriteOwned": s.WriteOwned(nothing),
		"Encode":     s.Encode(io.Discard),
		"Decode":     s.Decode(bytes.NewReader(make([]byte, 32))),
		"npy":        npy.Save(filepath.Join(t.TempDir(), "s.npy"), s),
		"Swap":       loop.Run(t.Context(), hybrid.Swap(u, s)),
		"Using":      loop.Run(t.Context(), hybrid.Do(func() error { return nil }).Using(hybrid.In(s))),
		"Func":       loop.Run(t.Context(), hybrid.Func(func(hybrid.Part) error { return nil }, hybrid.Out(s))),
	} {
		require.ErrorIs(t, err, hybrid.ErrInvalid, name)
		require.ErrorContains(t, err, "the array is temporary", name)
	}

	fill, use := k.ShiftOver(hybrid.Range1(0, 4), s, u, 0), k.ShiftOver(hybrid.Range1(0, 4), u, s, 0)
	other := hybrid.Do(func() error { return hybrid.NewFor(rt, "other").Run(t.Context(), fill, use) })
	require.NoError(t, loop.Repeat(t.Context(), 2, other, fill, use, other))
	require.ErrorContains(t, loop.Run(t.Context(), fill, other, use), "another run used it during a Do")
}

func TestTempsOutliveFaults(t *testing.T) {
	shrink(t)
	rt := open(t, "cpu")
	const n = 40_000
	in, s, out := from(t, rt, []int{5, 0}), temp[int](t, rt, n+1), zeros[int](t, rt, n)
	indices, box := make([]int, n), hybrid.Range1(0, n)
	indices[n/2] = 1
	at, table := from(t, rt, indices), from(t, rt, slices.Repeat([]int{4}, 21))
	loop, chain := hybrid.NewFor(rt, "faults"), []hybrid.Call{k.GatherOver(box, s, in, at), k.GatherOver(box, out, table, s)}
	require.ErrorIs(t, loop.Run(t.Context(), chain...), hybrid.ErrFault)
	require.NoError(t, in.Write([]int{5, 5}))
	require.NoError(t, loop.Run(t.Context(), chain...))
	same(t, slices.Repeat([]int{25}, n), read(t, out))
}

func TestFieldsOfTempsAreJudgedApart(t *testing.T) {
	rt := open(t, "cpu")
	u, s, box := from(t, rt, []float64{-2, 3}), temp[k.Split](t, rt, 2), hybrid.Range1(0, 2)
	loop := hybrid.NewFor(rt, "fields")
	require.NoError(t, loop.Run(t.Context(), k.DivideOver(box, s, u), k.SizesOver(box, u, s, 0)))
	require.Equal(t, []float64{2, 3}, read(t, u))
	err := loop.Run(t.Context(), k.DivideOver(box, s, u), k.SizesOver(box, u, s, 1))
	require.ErrorIs(t, err, hybrid.ErrInvalid)
	require.ErrorContains(t, err, "in kernel Divide does not count, since it is conditional")
}
