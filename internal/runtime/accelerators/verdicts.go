package accelerators

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/troika/troika/internal/io/store"
	"github.com/troika/troika/internal/runtime/launch"
)

// ErrMiscompiled means that a program has not given the CPU's results on a device.
var ErrMiscompiled = errors.New("the device does not give the CPU's bits")

const (
	// verdictKind is the part of the store that has verdicts. An entry says how the
	// program differed, and is empty if it passed.
	verdictKind = "verdicts"

	// While checks of a program prove nothing, each of the first few admits one launch, and
	// each later one twice as many as the last.
	eagerChecks, maxDoublings = 32, 30
)

// verdicts is what is known of the programs that have come to a device, by their IDs.
type verdicts struct {
	mu   sync.Mutex
	byID map[string]*verdict
}

type verdict struct {
	passed  bool
	refusal error
	// While there is neither: the checks so far, and the launches left until the next.
	checks, launches int
}

func (d *Device) verdictKey(id string) []string {
	return []string{id, string(d.Info.Kind), d.Info.Name, d.Info.Driver}
}

// withVerdict calls f with a program's verdict, which an earlier process may have stored.
func (d *Device) withVerdict(id string, f func(*verdict)) {
	all := &d.verdicts
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.byID == nil {
		all.byID = map[string]*verdict{}
	}
	v := all.byID[id]
	if v == nil {
		v = &verdict{}
		if difference, ok := store.Get(verdictKind, d.verdictKey(id)...); ok {
			v.settle(string(difference))
		}
		all.byID[id] = v
	}
	f(v)
}

func (v *verdict) settle(difference string) {
	if v.passed = difference == ""; !v.passed {
		v.refusal = fmt.Errorf("%w: %s; try another driver", ErrMiscompiled, difference)
	}
}

// Admit is the device's launch.Screen.
func (d *Device) Admit(id string) (forGood bool, err error) {
	d.withVerdict(id, func(v *verdict) {
		switch {
		case v.passed || v.refusal != nil:
			forGood, err = v.passed, v.refusal
		case v.launches > 0:
			v.launches--
		default:
			err = launch.ErrUnchecked
		}
	})
	return forGood, err
}

// Judge records, for later processes too, how a program's results have differed from the
// CPU's. If difference is nil the program has passed.
func (d *Device) Judge(id string, difference error) {
	text := ""
	if difference != nil {
		text = difference.Error()
		d.set.Log.Warn("program refused", "device", d.ID, "reason", text)
	}
	d.withVerdict(id, func(v *verdict) { v.settle(text) })
	_ = store.Put(verdictKind, []byte(text), d.verdictKey(id)...) // the next process checks again
}

// Postpone records a check that found no difference but proved nothing, as one on zeros
// does. The program may run for a while, and is then checked again.
func (d *Device) Postpone(id string) {
	d.withVerdict(id, func(v *verdict) {
		v.checks++
		v.launches = 1 << min(max(v.checks-eagerChecks, 0), maxDoublings)
	})
}

// Forgo keeps a program that cannot be checked from running in this process.
func (d *Device) Forgo(id string, cause error) {
	d.set.Log.Info("program not checked", "device", d.ID, "reason", cause)
	d.withVerdict(id, func(v *verdict) { v.refusal = cause })
}

// Miscompiled says, a line for each, how the programs that have failed their checks differed.
func (d *Device) Miscompiled() string {
	d.verdicts.mu.Lock()
	defer d.verdicts.mu.Unlock()
	var lines []string
	for _, v := range d.verdicts.byID {
		if errors.Is(v.refusal, ErrMiscompiled) {
			lines = append(lines, v.refusal.Error())
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

// NewCheckStream returns a stream that runs any program, checked or not. The caller has the
// turn, and closes it. The device's own Stream is a launch.Screened.
func (d *Device) NewCheckStream() (launch.Screened, error) {
	s, err := d.engine.NewStream()
	if err != nil {
		return nil, err
	}
	return s.(launch.Screened), nil
}
