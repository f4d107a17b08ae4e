package execute

// fetchFromPeers queues direct copies of the rows that a part needs of a store from the other
// accelerators of the group. The host waits for none of them.
func (x *Executor) fetchFromPeers(f *flight, id int) {
	for site := 1; site < len(x.flights) && f.active() && f.err == nil; site++ {
		from := &x.flights[site]
		if from != f && from.active() && from.err == nil && x.split.Stores[id].PushFrom(f.on, from.on, f.Needs[id]) {
			f.linked, from.linked = true, true
		}
	}
}

// amongPeers reports whether a part shares its group only with accelerators that it can copy from.
func (x *Executor) amongPeers(f *flight) (among bool) {
	for site := range x.flights {
		if other := &x.flights[site]; other != f && len(other.Pieces) > 0 {
			if among = other.on != nil && f.on.Reaches(other.on); !among {
				return false
			}
		}
	}
	return among
}

// endPeerCopies follows the wait for a group, which has ended with err.
func (x *Executor) endPeerCopies(err error) {
	for site := range x.flights {
		for i := 0; i < len(x.split.Used) && x.flights[site].linked; i++ {
			x.split.Stores[x.split.Used[i]].Arrived(x.flights[site].on, err == nil)
		}
	}
}
