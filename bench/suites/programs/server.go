package programs

import (
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/troika/troika/bench/internal/harness"
	"github.com/troika/troika/bench/internal/rig"
	"github.com/troika/troika/examples/heat/plate"
	"github.com/troika/troika/hybrid"
)

const clients = 64

// server shares one list of requests, mostly small and some large, among many
// goroutines, and compares that with one goroutine that serves them in turn. Each
// request has the same arrays either way.
func server(b *harness.B, rt *hybrid.Runtime, rounds int) error {
	ctx := b.Context()
	plates, cells := make([]*plate.Plate, clients), 0
	requests := func(client int) (n, steps, count int) {
		switch {
		case client%16 == 0:
			return 1500, 8, rounds
		case client%4 == 0:
			return 200, 8, 10 * rounds
		}
		return 24, 1, 500 * rounds
	}
	for i := range plates {
		n, steps, count := requests(i)
		p, err := plate.New(ctx, rt, n)
		if err != nil {
			return err
		}
		plates[i], cells = p, cells+p.Cells()*steps*count
	}
	serve := func(name string, goroutines int) harness.Contender {
		reset := func() (err error) {
			for _, p := range plates {
				err = errors.Join(err, p.Reset(ctx))
			}
			return err
		}
		work := func() error {
			var failure atomic.Pointer[error]
			rig.Parallel(goroutines, 0, clients, func(_, lo, hi int) {
				for i := lo; i < hi; i++ {
					for _, steps, count := requests(i); count > 0; count-- {
						if err := plates[i].Advance(ctx, steps); err != nil {
							failure.Store(new(err))
						}
					}
				}
			})
			if err := failure.Load(); err != nil {
				return *err
			}
			return nil
		}
		return harness.Timed(name, reset, work, func() (all uint64, err error) {
			for _, p := range plates {
				one, failed := exactly(p.U)()
				all, err = 31*all+one, errors.Join(err, failed)
			}
			return all, err
		})
	}
	for _, few := range []int{1, b.Threads()} {
		if err := b.Compare(harness.Comparison{
			Name: fmt.Sprint(clients, "-over-", few), Work: float64(cells) / 1e9, Unit: "Gcell/s", Target: harness.AtLeast(0.9),
			Warm:   harness.Pick(b, 2*time.Second, time.Second/2),
			Troika: serve(fmt.Sprint(clients, " goroutines"), clients), Peers: []harness.Contender{serve(fmt.Sprint(few, " at a time"), few)},
		}); err != nil {
			return err
		}
	}

	const settle, idle = 50 * time.Millisecond, 500 * time.Millisecond
	time.Sleep(settle)
	before, err := processTime()
	time.Sleep(idle)
	if after, _ := processTime(); err == nil {
		b.Figure(harness.Figure{Name: "idle", Value: 100 * float64(after-before) / float64(idle), Unit: "% of a core", Target: harness.AtMost(0.5)})
	}
	return err
}
