package execute

import "github.com/troika/troika/internal/runtime/execute/host"

// IsTiny reports whether the chain is one call that RunTiny can run: one that is too short
// for a second thread, and whose arrays are sound and on the host alone.
func (x *Executor) IsTiny() bool {
	if len(x.Ops) != 1 || x.Memory.EverPoisoned() || x.Timeline.Now() != 0 {
		return false
	}
	o := &x.Ops[0]
	if !host.IsTiny(o) || o.Hand != nil || o.Order != nil || o.Facts.Dynamic || len(o.Facts.Bins) > 0 {
		return false
	}
	for _, a := range o.Arrays {
		if a.Store().Resident() {
			return false
		}
	}
	return true
}

// RunTiny is a whole batch of one step, from Load to Finish.
func (x *Executor) RunTiny() error {
	o := &x.Ops[0]
	if err := x.Load(&x.Chain.Segments[0], 1); err != nil {
		return err
	}
	s := x.stage(0, o)
	s.Live = len(o.Kernel.Results) > 0
	if x.rebound {
		x.forgetStages(1)
	}
	if err := x.Host.RunTiny(s); err != nil {
		x.Unroll() // what a failure poisons is read from the pieces
		return x.Finish(err)
	}
	if s.Live {
		return x.Finish(nil)
	}
	return nil
}
