package programs

import (
	"context"
	"encoding/binary"
	"errors"
	"image"
	"slices"

	"github.com/troika/troika/bench/internal/harness"
	"github.com/troika/troika/examples/blur/photo"
	"github.com/troika/troika/examples/cg/sparse"
	"github.com/troika/troika/examples/kmeans/lloyd"
	"github.com/troika/troika/examples/lbm/lattice"
	"github.com/troika/troika/examples/multigrid/vcycle"
	"github.com/troika/troika/examples/nbody/gravity"
	"github.com/troika/troika/examples/options/pricing"
	"github.com/troika/troika/hybrid"
)

func values[T any](a *hybrid.Array[T]) ([]T, error) {
	host := make([]T, a.Len())
	return host, a.Read(host)
}

// exactly returns a check of every bit of an array.
func exactly(a *hybrid.Array[float64]) func() (uint64, error) {
	host := make([]float64, a.Len())
	return func() (uint64, error) {
		err := a.Read(host)
		return harness.Checksum(host), err
	}
}

func openCG(ctx context.Context, rt *hybrid.Runtime, n int) (*instance, error) {
	return openSolver(ctx, rt, n, sparse.New, 1.3)
}

func openCGByRows(ctx context.Context, rt *hybrid.Runtime, n int) (*instance, error) {
	return openSolver(ctx, rt, n, sparse.NewByRows, 1)
}

type newCG func(context.Context, *hybrid.Runtime, sparse.Matrix, []float64) (*sparse.Solver, error)

func openSolver(ctx context.Context, rt *hybrid.Runtime, n int, newSolver newCG, target float64) (*instance, error) {
	a, b, err := sparse.Poisson(n)
	if err != nil {
		return nil, err
	}
	s, err := newSolver(ctx, rt, a, b)
	return &instance{
		solver: s, inputs: []any{a.Start, a.Column, a.Value, b}, target: target,
		check: func() (uint64, error) {
			x, err := values(s.X)
			return fingerprint(x...), err
		},
		plain: func(threads int) (func(), func() uint64) { return plainCG(threads, a, b) },
	}, err
}

func openLBM(ctx context.Context, rt *hybrid.Runtime, n int) (*instance, error) {
	fluid, err := lattice.New(ctx, rt, n)
	if err != nil {
		return nil, err
	}
	f, err := values(fluid.F)
	return &instance{
		solver: fluid, inputs: []any{f}, check: exactly(fluid.F),
		plain: func(threads int) (func(), func() uint64) {
			return plainLBM(threads, n, slices.Clone(f), slices.Clone(f))
		},
	}, err
}

func openNBody(ctx context.Context, rt *hybrid.Runtime, n int) (*instance, error) {
	s, err := gravity.New(ctx, rt, n)
	if err != nil {
		return nil, err
	}
	bodies, e1 := values(s.Bodies)
	v, e2 := values(s.Velocities)
	return &instance{
		solver: s, inputs: []any{bodies, v},
		check: func() (uint64, error) {
			xyz, err := s.Positions()
			return fingerprint(xyz...), err
		},
		plain: func(threads int) (func(), func() uint64) {
			return plainNBody(threads, slices.Clone(bodies), slices.Clone(v))
		},
	}, errors.Join(e1, e2)
}

func openOptions(_ context.Context, rt *hybrid.Runtime, n int) (*instance, error) {
	p := pricing.New(rt, pricing.Sample, n)
	return &instance{
		solver: p,
		check:  func() (uint64, error) { return fingerprint(p.Prices()), nil },
		plain:  func(threads int) (func(), func() uint64) { return plainOptions(threads, n, pricing.Sample) },
	}, nil
}

// retouch is the blur example: some passes, and then the histogram.
type retouch struct {
	*photo.Photo
	first, img *image.RGBA
	counts     []int64
}

func (r *retouch) Reset(context.Context) error {
	copy(r.img.Pix, r.first.Pix)
	return nil
}

func (r *retouch) Advance(ctx context.Context, passes int) (err error) {
	if err = r.Photo.Advance(ctx, passes); err == nil {
		r.counts, err = r.Histogram(ctx)
	}
	return err
}

func imageChecksum(pix []uint8, counts []int64) uint64 {
	raw, _ := binary.Append(nil, binary.LittleEndian, counts)
	return harness.Checksum(pix, raw)
}

func openBlur(_ context.Context, rt *hybrid.Runtime, n int) (_ *instance, err error) {
	r := &retouch{first: photo.TestCard(n), img: photo.TestCard(n)}
	r.Photo, err = photo.New(rt, r.img)
	return &instance{
		solver: r, inputs: []any{r.first.Pix},
		check: func() (uint64, error) { return imageChecksum(r.img.Pix, r.counts), nil },
		plain: func(threads int) (func(), func() uint64) {
			return plainBlur(threads, n, slices.Clone(r.first.Pix), slices.Clone(r.first.Pix))
		},
	}, err
}

func openKMeans(_ context.Context, rt *hybrid.Runtime, n int) (*instance, error) {
	const k = 64
	points := lloyd.Blobs(n, k)
	m, err := lloyd.New(rt, points, k)
	return &instance{
		solver: m, inputs: []any{points, int64(k)},
		check: func() (uint64, error) {
			centres, err := m.Coordinates()
			return fingerprint(centres...) ^ fingerprint(m.Inertia), err
		},
		plain: func(threads int) (func(), func() uint64) {
			return plainKMeans(threads, points, slices.Clone(points[:k]))
		},
	}, err
}

func openMultigrid(ctx context.Context, rt *hybrid.Runtime, n int) (*instance, error) {
	g, err := vcycle.New(ctx, rt, n)
	if err != nil {
		return nil, err
	}
	f, err := values(g.F)
	return &instance{
		solver: g, inputs: []any{f}, check: exactly(g.U),
		plain: func(threads int) (func(), func() uint64) { return plainMultigrid(threads, n, f) },
	}, err
}
