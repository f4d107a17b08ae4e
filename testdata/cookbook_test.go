// This file joins the Go blocks of docs/cookbook.md, and compares each recipe with plain loops.
// TestTheGoInTheDocs runs it. Products are converted to stop Go from fusing them with a sum.

package page

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/kernels"
	"github.com/troika/troika/kmath"
)

// The sizes are odd, and large enough for several threads.
const ny, nx, n = 203, 331, 50_021

// start opens the runtime that a test and its arrays use.
func start(t *testing.T) *rand.Rand {
	ctx = t.Context()
	rt, err = hybrid.Open()
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, rt.Close()) })
	return rand.New(rand.NewPCG(1, 2))
}

func fill[T any](n int, draw func() T) []T {
	s := make([]T, n)
	for i := range s {
		s[i] = draw()
	}
	return s
}

func array[T any](t *testing.T, data []T, shape ...int) *hybrid.Array[T] {
	if shape == nil {
		shape = []int{len(data)}
	}
	a, err := hybrid.FromSlice(rt, data, shape...)
	require.NoError(t, err)
	return a
}

func contents[T any](t *testing.T, a *hybrid.Array[T]) []T {
	data := make([]T, a.Len())
	require.NoError(t, a.Read(data))
	return data
}

// requireHolds names only the first difference, since the arrays are long.
func requireHolds[T comparable](t *testing.T, want []T, a *hybrid.Array[T]) {
	t.Helper()
	got := contents(t, a)
	for i := range want {
		if got[i] != want[i] {
			t.Fatalf("element %d is %v, want %v", i, got[i], want[i])
		}
	}
}

func TestStencil(t *testing.T) {
	want := fill(ny*nx, start(t).Float64)
	u := array(t, want, ny, nx)
	require.NoError(t, cool(ctx, rt, u, array(t, want, ny, nx), 37))

	for range 37 {
		old := slices.Clone(want)
		for row := nx; row < (ny-1)*nx; row += nx {
			for i := row + 1; i < row+nx-1; i++ {
				want[i] = old[i] + float64(0.2*(old[i-1]+old[i+1]+old[i-nx]+old[i+nx]-4*old[i]))
			}
			want[row], want[row+nx-1] = want[row+1], want[row+nx-2]
		}
	}
	requireHolds(t, want, u)
}

func TestPipeline(t *testing.T) {
	in, want := fill(ny*nx, start(t).Float32), make([]float32, ny*nx)
	out := array(t, want, ny, nx)
	require.NoError(t, blur(ctx, rt, out, array(t, in, ny, nx)))

	along := func(i int) float32 { return (in[i-1] + in[i] + in[i+1]) / 3 }
	for y := 1; y < ny-1; y++ {
		for i := y*nx + 1; i < (y+1)*nx-1; i++ {
			want[i] = (along(i-nx) + along(i) + along(i+nx)) / 3
		}
	}
	requireHolds(t, want, out)
}

func TestReduction(t *testing.T) {
	x := fill(n, start(t).Float64)
	mean, variance, largest, err := describe(ctx, rt, array(t, x))
	require.NoError(t, err)

	var sum, squares float64
	for _, v := range x {
		sum, squares = sum+v, squares+v*v
	}
	require.InEpsilon(t, sum/n, mean, 1e-12)
	require.InEpsilon(t, squares/n-sum*sum/n/n, variance, 1e-10)
	require.Equal(t, slices.Max(x), largest)
}

func TestArgmin(t *testing.T) {
	r := start(t)
	whole := func() float64 { return float64(r.IntN(50)) } // so that many sites tie
	x, y := fill(n, whole), fill(n, whole)
	got, err := nearest(ctx, rt, array(t, x), array(t, y), 7.5, 20)
	require.NoError(t, err)

	squares := make([]float64, n)
	for i := range squares {
		squares[i] = (x[i]-7.5)*(x[i]-7.5) + (y[i]-20)*(y[i]-20)
	}
	require.Equal(t, slices.Index(squares, slices.Min(squares)), got)

	got, err = nearest(ctx, rt, array(t, x[:0]), array(t, y[:0]), 0, 0)
	require.NoError(t, err)
	require.Equal(t, -1, got)
}

func TestHistogram(t *testing.T) {
	r := start(t)
	label := fill(n, func() int32 { return r.Int32N(100) })
	value := fill(n, func() float64 { return float64(r.IntN(1e6)) / 1024 }) // a plain sum of these is exact too
	wantCount, wantTotal := slices.Repeat([]int64{3}, 100), slices.Repeat([]float64{0.5}, 100)
	count, total := array(t, wantCount), array(t, wantTotal)
	require.NoError(t, byLabel(ctx, rt, count, total, array(t, label), array(t, value)))

	for i, l := range label {
		wantCount[l]++
		wantTotal[l] += value[i]
	}
	requireHolds(t, wantCount, count)
	requireHolds(t, wantTotal, total)
}

func TestFilter(t *testing.T) {
	x := fill(n, start(t).Float64)
	out := array(t, make([]float64, n))
	count, err := above(ctx, rt, out, array(t, x), 0.7)
	require.NoError(t, err)

	want := slices.DeleteFunc(x, func(v float64) bool { return v <= 0.7 })
	require.Equal(t, len(want), count)
	requireHolds(t, want, out)
}

func TestScatter(t *testing.T) {
	r := start(t)
	value, at := fill(n, r.Int64), fill(n, func() int32 { return r.Int32N(n / 2) })
	wantSum, wantLast := make([]int64, n/2), make([]int64, n/2)
	sum, last := array(t, wantSum), array(t, wantLast)
	require.NoError(t, scatter(ctx, rt, sum, last, array(t, value), array(t, at)))

	for i, to := range at {
		wantSum[to] += value[i]
		wantLast[to] = value[i]
	}
	requireHolds(t, wantSum, sum)
	requireHolds(t, wantLast, last)
}

func TestSparseProduct(t *testing.T) {
	r := start(t)
	x, want := fill(nx, r.Float64), make([]float64, n)
	var value []float64
	column, starts := []int32{}, []int32{0}
	for i := range want {
		for range r.IntN(9) {
			j, v := r.Int32N(nx), r.Float64()
			column, value = append(column, j), append(value, v)
			want[i] += float64(v * x[j])
		}
		starts = append(starts, int32(len(value)))
	}
	y := array(t, make([]float64, n))
	require.NoError(t, multiply(ctx, rt, y, array(t, x), array(t, value), array(t, starts), array(t, column)))
	requireHolds(t, want, y)

	matrix, err := kernels.NewSparse(rt, nx, starts, column, value)
	require.NoError(t, err)
	y = array(t, make([]float64, n))
	require.NoError(t, hybrid.NewFor(rt, "prepared").Run(ctx, matrix.Mul(y, array(t, x))))
	requireHolds(t, want, y)
}

func TestLineSolve(t *testing.T) {
	r := start(t)
	a, b, c := fill(ny*nx, r.Float64), fill(ny*nx, func() float64 { return 3 + r.Float64() }), fill(ny*nx, r.Float64)
	want, right := fill(ny*nx, r.Float64), make([]float64, ny*nx)
	for i := range right {
		right[i] = b[i] * want[i]
		if i >= nx {
			right[i] += a[i] * want[i-nx]
		}
		if i+nx < len(right) {
			right[i] += c[i] * want[i+nx]
		}
	}
	d := array(t, right, ny, nx)
	require.NoError(t, solveColumns(ctx, rt, array(t, a, ny, nx), array(t, b, ny, nx), array(t, c, ny, nx), d))
	require.InDeltaSlice(t, want, contents(t, d), 1e-14)
}

func TestWavefront(t *testing.T) {
	r := start(t)
	base := func() byte { return "ACGT"[r.IntN(4)] }
	a, b := fill(ny, base), fill(nx, base)
	got, err := bestAlignment(ctx, rt, array(t, a), array(t, b))
	require.NoError(t, err)

	want, above := int32(0), make([]int32, nx+1)
	for i := range a {
		row := make([]int32, nx+1)
		for j := range b {
			diagonal := above[j] - 1
			if a[i] == b[j] {
				diagonal = above[j] + 2
			}
			row[j+1] = max(0, diagonal, above[j+1]-1, row[j]-1)
		}
		want, above = max(want, slices.Max(row)), row
	}
	require.Equal(t, want, got)
}

func TestParticles(t *testing.T) {
	const side = 29
	r := start(t)
	p := fill(3001, func() Particle { return Particle{side * r.Float64(), side * r.Float64()} })
	want := make([]int32, len(p))
	near := array(t, want)
	require.NoError(t, neighbours(ctx, rt, near, array(t, p), side))

	for i := range p {
		for j := range i {
			if dx, dy := p[i].X-p[j].X, p[i].Y-p[j].Y; float64(dx*dx)+float64(dy*dy) < 1 {
				want[i]++
				want[j]++
			}
		}
	}
	requireHolds(t, want, near)
}

func TestMonteCarlo(t *testing.T) {
	const paths, steps, barrier = 5003, 25, 4
	start(t)
	got, err := chance(ctx, rt, 42, paths, steps, barrier)
	require.NoError(t, err)

	hits := 0.0
	for path := range uint64(paths) {
		x, highest := 0.0, 0.0
		for step := range uint64(steps) {
			x += kmath.Normal(42, path, step)
			highest = max(highest, x)
		}
		if highest > barrier {
			hits++
		}
	}
	require.Equal(t, hits/paths, got)
	require.InDelta(t, 0.36, got, 0.03) // by the reflection principle, corrected for discrete steps
}

func TestServer(t *testing.T) {
	const rows, columns = 2003, 19
	r := start(t)
	draw := func() float32 { return r.Float32() - 0.5 }
	table := fill(rows*columns, draw)
	handler := matcher(rt, array(t, table, rows, columns))
	ask := func(body string) *httptest.ResponseRecorder {
		w := httptest.NewRecorder()
		handler(w, httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body)))
		return w
	}

	var requests sync.WaitGroup
	for range 32 {
		query, dots := fill(columns, draw), make([]float32, rows)
		for i, v := range table {
			dots[i/columns] += float32(v * query[i%columns])
		}
		body, err := json.Marshal(query)
		require.NoError(t, err)
		requests.Go(func() {
			assert.Equal(t, fmt.Sprintln(slices.Index(dots, slices.Max(dots))), ask(string(body)).Body.String())
		})
	}
	requests.Wait()

	for _, body := range []string{"", "[1, 2]", `"text"`} {
		assert.Equal(t, http.StatusBadRequest, ask(body).Code, body)
	}
}
