package execute

import (
	"github.com/troika/troika/internal/runtime/accelerators"
	"github.com/troika/troika/internal/runtime/execute/work"
)

// Prefetch has a task copy its data to an accelerator, on a queue of its own, while the
// task before it still has the turn.
type Prefetch struct {
	On       *accelerators.Device
	KeepFrom int64 // replicas used since this stamp are not evicted to make room

	// What has been copied.
	Bytes   int
	Seconds float64
}

// prefetch leaves what cannot be copied now to the run, which deals with failures.
func (x *Executor) prefetch(pieces []work.Piece) {
	p := x.Prefetch
	if x.Choice.Shares[p.On.Site] == 0 {
		return
	}
	x.prepare(x.Choice.Shares, false)
	x.split.Whole(pieces, p.On.Site)
	part := &x.split.Parts[p.On.Site]

	p.On.PrefetchLock.Lock()
	defer p.On.PrefetchLock.Unlock()
	began := x.Timings.Now()
	defer func() { p.Seconds += x.Timings.Now() - began }()
	for _, id := range x.split.Used {
		rows, room := part.Needs[id], part.Needs[id].Hull()
		if len(rows) == 0 {
			continue
		}
		if part.Fills[id] {
			rows = nil
		}
		err := x.Memory.WithRoom(p.On, p.KeepFrom, func() error {
			bytes, err := x.split.Stores[id].Prefetch(p.On, room, rows)
			p.Bytes += bytes
			return err
		})
		if p.On.Check(err) != nil {
			return
		}
	}
}
