package driver

import (
	"fmt"
	"slices"

	"github.com/troika/troika/device"
)

// recordingQueue is the queue of a stream that has graphs.
type recordingQueue struct {
	*queue
	recorder Recorder
}

type graph struct {
	resource
	recorded device.Graph
	uses     []*resource // itself, its programs and its buffers
}

func (q *recordingQueue) Record(launches []device.Launch) (device.Graph, error) {
	if q.freed.Load() {
		return nil, q.dev.fail(errClosed)
	}
	g := &graph{}
	use := func(r *resource) {
		if !slices.Contains(g.uses, r) {
			g.uses = append(g.uses, r)
		}
	}
	use(&g.resource)
	err := g.create(q.dev, func() (err error) {
		bare := slices.Clone(launches)
		for i := range bare {
			f, err := q.dev.checkLaunch(&bare[i])
			if err != nil {
				return err
			}
			bare[i].Function = f.Function
			use(&f.program.resource)
			for _, a := range bare[i].Args {
				if a.Buffer != nil {
					use(&a.Buffer.(*buffer).resource)
				}
			}
		}
		g.recorded, err = q.recorder.Record(bare)
		return err
	})
	if err != nil {
		return nil, err
	}
	return g, nil
}

func (q *recordingQueue) Replay(recorded device.Graph) error {
	return q.do(func() error {
		g, ok := recorded.(*graph)
		if !ok || slices.ContainsFunc(g.uses, func(r *resource) bool { return !r.usableOn(q.dev) }) {
			return fmt.Errorf("cannot replay a graph, or use a buffer or program in it: %w", errForeign)
		}
		return q.recorder.Replay(g.recorded)
	})
}

func (g *graph) Free() error { return g.destroy(g.recorded.Free) }
