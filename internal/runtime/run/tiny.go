package run

// isTiny reports whether a run, whose arrays are locked, is one short call that the caller's
// thread runs alone and that is not to be timed. Nothing is left to choose or to agree on
// then, and a round's bookkeeping would cost as much as the call.
func (r *runner) isTiny(p *progress) bool {
	return p.n == 1 && r.tracker.NeedsNoRound() && r.x.IsTiny() && p.ctx.Err() == nil
}

func (r *runner) runTiny(p *progress) error {
	if err := r.x.RunTiny(); err != nil {
		return err
	}
	p.done = 1
	r.tracker.CountTiny()
	return nil
}
