package hybrid

import (
	"fmt"

	"github.com/troika/troika/internal/runtime/errs"
	"github.com/troika/troika/internal/runtime/policy"
	"github.com/troika/troika/param"
)

// Steering is a change to the tuning of a running program.
//
// Tuners are named by a loop's or a [Tuner]'s name ("heat"), by that and a device ("heat@cpu"),
// by a [TunerReport.ID], or all at once by "*". A parameter is named alone ("threads") or after
// its tuners ("heat@cpu.threads"), and the longer name wins. Letter case matters only between
// names that differ in nothing else. A tuner that is made later is not affected.
type Steering struct {
	// Set pins parameters, in the layer [param.Live].
	Set param.Settings `json:"set,omitempty"`
	// Release removes each parameter's topmost pin, whichever layer that is in.
	Release []string `json:"release,omitempty"`
	// Pause holds tuners at the best values that they know, until Resume.
	Pause  []string `json:"pause,omitempty"`
	Resume []string `json:"resume,omitempty"`
	// Restart has tuners search afresh from their best values.
	Restart []string `json:"restart,omitempty"`
}

// Steer makes all of the changes, which take effect between iterations, or none. Its error wraps
// [ErrUnknownName], [param.ErrInvalid] for a wrong value, or optimize.ErrNoLegalPoint if
// constraints rule the values out.
func (rt *Runtime) Steer(s Steering) error {
	parts, err := rt.engine().Parts(), errs.ErrRuntimeClosed
	if !rt.engine().Closed() {
		err = parts.Policy.Steer(policy.Steering(s))
	}
	if err != nil {
		return fmt.Errorf("hybrid: %w", err)
	}
	parts.Log.Info("tuning steered", "set", s.Set, "release", s.Release, "pause", s.Pause, "resume", s.Resume, "restart", s.Restart)
	return nil
}
