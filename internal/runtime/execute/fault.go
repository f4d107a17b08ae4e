package execute

import (
	"slices"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/runtime/execute/work"
	"github.com/troika/troika/internal/runtime/launch"
	"github.com/troika/troika/internal/runtime/memory"
	"github.com/troika/troika/internal/runtime/origin"
)

// faultOf returns the error of a part that has faulted on an accelerator. A device tells only the
// kernel and the site. So the host can say more only if the part has one call of that kernel, and can
// run its points again only on data that the batch leaves alone.
func (x *Executor) faultOf(f *flight, fault *launch.Fault) error {
	pieces := slices.DeleteFunc(slices.Clone(f.Pieces), func(p work.Piece) bool { return p.Kernel != fault.Kernel })
	if len(pieces) == 0 || slices.ContainsFunc(pieces, func(p work.Piece) bool { return p.Op != pieces[0].Op }) {
		return work.Fault(fault.Kernel, fault.Site, "")
	}
	p := &pieces[0]
	faulted := origin.Faulted{Call: p.Call, Site: fault.Site, Loaded: p.Loaded}
	if len(p.Kernel.Pointers) == 0 { // or their values may have stayed on the device
		faulted.Part = p.Part
	}
	for _, store := range p.Stores {
		view := abi.View{Len: store.Len}
		if onHost := store.Current(nil).Len() == store.Len[max(store.Axis(), 0)]; onHost && !x.writes(store) {
			view = store.View()
		}
		faulted.Views = append(faulted.Views, view)
	}
	return work.Fault(fault.Kernel, fault.Site, faulted.Numbers())
}

// writes reports whether the batch may write a store.
func (x *Executor) writes(store *memory.Store) bool {
	return x.Chain.Aliased || slices.ContainsFunc(x.Pieces, func(p work.Piece) bool {
		for arg, s := range p.Stores {
			if s == store && p.Facts.Writes[arg] {
				return true
			}
		}
		return false
	})
}
