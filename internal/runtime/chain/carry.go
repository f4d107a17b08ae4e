package chain

import "slices"

// divideToCarry returns the division for an accelerator that runs the whole chain and keeps
// its variables, or nil if that would save no wait. Only a result that a subscript reads
// must still go to the host, which has to judge the call.
func (p *Plan) divideToCarry(feeders []int) *division {
	if len(feeders) == 0 || p.Ordered {
		return nil
	}
	toHost := slices.Clone(feeders)
	for i, l := range p.Links {
		if l.Facts == nil || !l.Facts.Dynamic {
			toHost[i] = -1
		}
	}
	d := p.divide(toHost, false)
	for i := range d.Segments {
		s := &d.Segments[i]
		for call := s.From; call < s.To; call++ {
			s.Carries = s.Carries || s.From <= feeders[call] && feeders[call] < call
		}
	}
	if d.Cyclic && !p.together.Cyclic {
		d.Segments[0].Carries = true
	}
	if !slices.ContainsFunc(d.Segments, func(s Segment) bool { return s.Carries }) {
		return nil
	}
	return &d
}

// CarrySegments returns the segments that the chain has after Carry(true), or nil if it
// has nothing to carry.
func (b *Binding) CarrySegments() []Segment {
	if b.carrying == nil || b.Aliased {
		return nil
	}
	return b.carrying.Segments
}

// Carry chooses between the usual segments and those of CarrySegments. It may be called
// only between steps, or after a function.
func (b *Binding) Carry(on bool) {
	if b.carries != on {
		if b.carries = on; !b.Aliased {
			b.chooseDivision()
		}
	}
}

func (b *Binding) chooseDivision() {
	if b.division = &b.together; b.carries {
		b.division = b.carrying
	}
}
