package tune

import (
	"sync"

	"github.com/troika/troika/param"
)

// An Edit pins a parameter in the live layer, or removes its topmost pin.
type Edit struct {
	Param   param.Any
	Value   string
	Release bool
}

// editing lets one caller at a time hold the locks of several tuners.
var editing sync.Mutex

// Apply makes all of the edits or none. tuners are those that have any of the
// parameters. An invalid value, or edits that leave some tuner no legal
// configuration, are an error, and no iteration sees them.
func Apply(tuners []*Tuner, edits ...Edit) (err error) {
	editing.Lock()
	defer editing.Unlock()
	for _, t := range tuners {
		t.mu.Lock()
		defer t.mu.Unlock()
		// A trial of our own keeps values that may be refused from being seen.
		t.refresh()
		if t.open++; t.open == 1 {
			t.space.Enter(t.levels)
		}
		defer t.advance()
		defer t.leave()
	}
	defer func() {
		for _, t := range tuners {
			t.refresh()
		}
	}()
	for _, e := range edits {
		before := e.Param.Info()
		if e.Release {
			e.Param.Unset(before.Source)
		} else if err := e.Param.SetText(param.Live, e.Value); err != nil {
			return err
		}
		defer func() {
			if err != nil {
				restore(e.Param, before)
			}
		}()
	}
	for _, t := range tuners {
		// One that is stuck already may need several edits to come free.
		if _, err := t.newView(nil); err != nil && t.err == nil {
			return err
		}
	}
	return nil
}

func restore(p param.Any, before param.Info) {
	p.Unset(param.Live)
	if before.Pinned {
		_ = p.SetText(before.Source, before.Value) // it was accepted before
	}
}
