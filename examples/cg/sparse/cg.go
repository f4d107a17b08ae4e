// Package sparse solves a sparse symmetric positive definite system by
// conjugate gradients.
package sparse

import (
	"cmp"
	"context"
	"errors"
	"math"

	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/kernels"
)

//go:generate go tool troikagen

// multiply sets q = A p, and returns p·q.
//
//troika:kernel reduce=sum
func multiply(i int, q, p, value []float64, column, start []int32) float64 {
	sum := 0.0
	for k := start[i]; k < start[i+1]; k++ {
		sum += value[k] * p[column[k]]
	}
	q[i] = sum
	return p[i] * sum
}

// descend moves x along p to the least error, and returns the new r·r. Once r·r
// is small enough nothing moves, so a few more iterations do no harm.
//
//troika:kernel reduce=sum
func descend(i int, x, r, p, q []float64, rr, pq, enough *float64) float64 {
	alpha := *rr / *pq
	if *rr <= *enough {
		alpha = 0
	}
	x[i] += alpha * p[i]
	r[i] -= alpha * q[i]
	return r[i] * r[i]
}

//troika:kernel
func turn(i int, p, r []float64, next, rr, enough *float64) {
	beta := *next / *rr
	if *rr <= *enough {
		beta = 0
	}
	p[i] = r[i] + beta*p[i]
}

//troika:kernel reduce=sum
func begin(i int, x, r, p, b []float64) float64 {
	x[i], r[i], p[i] = 0, b[i], b[i]
	return b[i] * b[i]
}

const (
	// tolerance is the relative residual at which what is left is rounding error.
	tolerance = 1e-15

	// The solver looks for convergence, and for an interrupt, after every
	// maxBatch iterations, or sooner if those take over maxProducts multiplications.
	maxBatch, maxProducts = 16, 1 << 28
)

// Solver solves A x = b.
type Solver struct {
	X *hybrid.Array[float64]

	rt               *hybrid.Runtime
	loop             *hybrid.For
	start            hybrid.Call
	step             []hybrid.Call
	batch            int
	bb, rr, pq, next float64
	enough           float64 // the r·r at which it has converged
}

// A product returns the calls that set q = A p, and pq to p·q.
type product func(q, p *hybrid.Array[float64], pq *float64) []hybrid.Call

// New returns a solver at x = 0, which multiplies by a prepared matrix.
func New(ctx context.Context, rt *hybrid.Runtime, a Matrix, rhs []float64) (*Solver, error) {
	prepared, err := kernels.NewSparse(rt, len(rhs), a.Start, a.Column, a.Value)
	if err != nil {
		return nil, err
	}
	return newSolver(ctx, rt, len(a.Value), rhs, func(q, p *hybrid.Array[float64], pq *float64) []hybrid.Call {
		return []hybrid.Call{prepared.Mul(q, p), kernels.Dot(p, q, pq)}
	})
}

// NewByRows is New with a loop over the rows as they are given. Its results have the same bits.
func NewByRows(ctx context.Context, rt *hybrid.Runtime, a Matrix, rhs []float64) (*Solver, error) {
	value, e1 := hybrid.FromSlice(rt, a.Value)
	column, e2 := hybrid.FromSlice(rt, a.Column)
	start, e3 := hybrid.FromSlice(rt, a.Start, len(rhs)+1)
	if err := cmp.Or(e1, e2, e3); err != nil {
		return nil, err
	}
	return newSolver(ctx, rt, len(a.Value), rhs, func(q, p *hybrid.Array[float64], pq *float64) []hybrid.Call {
		return []hybrid.Call{multiplyOver(hybrid.Range1(0, len(rhs)), q, p, value, column, start, pq)}
	})
}

func newSolver(ctx context.Context, rt *hybrid.Runtime, entries int, rhs []float64, times product) (*Solver, error) {
	n := len(rhs)
	b, e1 := hybrid.FromSlice(rt, rhs)
	x, e2 := hybrid.NewArray[float64](rt, n)
	r, e3 := hybrid.NewArray[float64](rt, n)
	p, e4 := hybrid.NewArray[float64](rt, n)
	q, e5 := hybrid.NewArray[float64](rt, n)
	if err := cmp.Or(e1, e2, e3, e4, e5); err != nil {
		return nil, err
	}
	s, all := &Solver{X: x, rt: rt, loop: hybrid.NewFor(rt, "cg")}, hybrid.Range1(0, n)
	s.batch = min(1+maxProducts/(1+entries), maxBatch)
	s.start = beginOver(all, x, r, p, b, &s.bb)
	s.step = append([]hybrid.Call{hybrid.Assign(&s.rr, &s.next)}, times(q, p, &s.pq)...)
	s.step = append(s.step,
		descendOver(all, x, r, p, q, &s.rr, &s.pq, &s.enough, &s.next),
		turnOver(all, p, r, &s.next, &s.rr, &s.enough))
	return s, s.Reset(ctx)
}

// Reset goes back to x = 0.
func (s *Solver) Reset(ctx context.Context) error {
	err := s.loop.Run(ctx, s.start)
	s.next, s.enough = s.bb, tolerance*tolerance*s.bb
	return err
}

// Cells returns the number of unknowns.
func (s *Solver) Cells() int { return s.X.Len() }

// Advance runs that many iterations, or fewer if they converge.
func (s *Solver) Advance(ctx context.Context, steps int) error {
	for done := 0; done != steps && !s.converged(); {
		n := min(steps-done, s.batch)
		err := s.iterate(ctx, n)
		if stopped, ok := errors.AsType[*hybrid.StepError](err); ok {
			stopped.Steps, stopped.Of = done+stopped.Steps, steps
		}
		if err != nil {
			return err
		}
		done += n
	}
	return nil
}

func (s *Solver) converged() bool { return s.next <= s.enough }

// iterate looks for cancellation only before the first of its n iterations.
// The time of a product depends on its data, so a run that could be cancelled
// would wait for a GPU after each.
func (s *Solver) iterate(ctx context.Context, n int) error {
	if err := s.rt.Agree("some iterations", ctx.Err()); err != nil {
		return &hybrid.StepError{Loop: "cg", Of: n, Err: err}
	}
	return s.loop.Repeat(context.WithoutCancel(ctx), n, s.step...)
}

// Residual returns the length of b - A x over that of b.
func (s *Solver) Residual() float64 {
	if s.bb == 0 {
		return 0
	}
	return math.Sqrt(s.next / s.bb)
}
