package chain

import "slices"

// divideToCarry returns the division for an accelerator that runs the whole chain and keeps
// its variables and bins, or nil if that would save no wait. Only a result that a subscript reads
// must still go to the host, which has to judge the call.
func (p *Plan) divideToCarry(feeders []int) *division {
	hasBins := slices.ContainsFunc(p.Links, func(l Link) bool { return l.hasBins() })
	if len(feeders) == 0 && !hasBins || p.Ordered {
		return nil
	}
	toHost := slices.Clone(feeders)
	for i := range toHost {
		if !p.Links[i].JudgedAtStart() {
			toHost[i] = -1
		}
	}
	d := p.divide(toHost, atHostWork)
	for i := range d.Segments {
		s := &d.Segments[i]
		for call := s.From; call < s.To; call++ {
			fed := len(feeders) > 0 && s.From <= feeders[call] && feeders[call] < call
			s.Carries = s.Carries || fed || p.Links[call].hasBins()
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
