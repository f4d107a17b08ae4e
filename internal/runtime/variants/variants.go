// Package variants picks what each site runs for a hand-written kernel. It compares
// every setting with the kernel's reference before its use, and drops those that differ.
package variants

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"sync"
	"weak"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/device"
	"github.com/troika/troika/internal/runtime/accelerators"
	"github.com/troika/troika/internal/runtime/execute"
	"github.com/troika/troika/internal/runtime/execute/work"
	"github.com/troika/troika/internal/runtime/footprint"
	"github.com/troika/troika/internal/runtime/handwritten"
	"github.com/troika/troika/internal/runtime/memory"
)

// recheckAt is the use of a setting at which it is compared with the reference a second
// time, since a program's first data is often all zeros.
const recheckAt = 16

// Tuning is the tuners' side of a pick.
type Tuning interface {
	// Setting returns the one that a site's tuner is trying, or the zero Setting.
	Setting(k *handwritten.Kernel, site int) handwritten.Setting
	// Skip says that the round is not running that setting, and whether it never will.
	Skip(site int, failed bool)
}

// Data is what variants may be compared on. With the zero Data none is compared, and the pick
// only shows that some variant can run.
type Data struct {
	Part   *footprint.Box  // of the call's box; the rows that it touches are current in this process
	Stores []*memory.Store // by array, or nil for those that the arrays have now
}

// Registry is what a runtime has found out about the hand-written kernels that its
// program still has. The zero value is ready. It is safe for concurrent use.
type Registry struct {
	mu      sync.RWMutex
	kernels map[weak.Pointer[abi.Kernel]]*record
}

// record is that of one kernel.
type record struct {
	name      string
	tolerance float64

	mu        sync.Mutex // held while a setting is compared
	reference *placed
	verdicts  map[placed]*verdict
	running   map[*accelerators.Device]handwritten.Setting // the last to run on each, nil being the host
}

// placed is a setting on a device, or on the host if on is nil.
type placed struct {
	handwritten.Setting
	on *accelerators.Device
}

type verdict struct {
	uses int
	err  error // why it is dropped
}

// recordOf keys a record by the kernel's ABI, which the plans that are cached keep alive
// for a while after the program has dropped the kernel.
func (r *Registry) recordOf(k *handwritten.Kernel) *record {
	key := k.Key
	r.mu.RLock()
	known := r.kernels[key]
	r.mu.RUnlock()
	if known != nil {
		return known
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.kernels == nil {
		r.kernels = map[weak.Pointer[abi.Kernel]]*record{}
	}
	if r.kernels[key] == nil {
		r.kernels[key] = &record{
			name: k.Name, tolerance: k.Tolerance,
			verdicts: map[placed]*verdict{}, running: map[*accelerators.Device]handwritten.Setting{},
		}
		runtime.AddCleanup(k.ABI, func(registry weak.Pointer[Registry]) { registry.Value().forget(key) }, weak.Make(r))
	}
	return r.kernels[key]
}

func (r *Registry) forget(key weak.Pointer[abi.Kernel]) {
	if r != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.kernels, key)
	}
}

// Pick chooses the code of each site with a share, for a hand-written call that is about
// to start. A site with nothing sound to run leaves the round.
func (r *Registry) Pick(x *execute.Executor, o *work.Op, data Data, tuning Tuning) error {
	shares := x.Choice.Shares
	o.Code = append(o.Code[:0], make([]handwritten.Code, len(shares))...)
	p := picker{r.recordOf(o.Hand.Kernel), x, o, data}
	for site := len(shares) - 1; site >= 0; site-- {
		standsBy := site == 0 && execute.Unfit(x.Chain, nil) == nil // for a device that fails
		if shares[site] == 0 && !standsBy {
			continue
		}
		var err error
		if o.Code[site], err = p.pick(site, tuning); err == nil || shares[site] == 0 {
			continue
		}
		if site == 0 || errors.Is(err, errReference) {
			return err
		}
		if err := x.Drop(site, err); err != nil {
			return execute.Untouched{Err: err}
		}
	}
	return nil
}

// picker picks for one call.
type picker struct {
	*record
	x    *execute.Executor
	op   *work.Op
	data Data
}

// pick returns the tuner's setting for a site or, while that is compiling or if it is
// dropped, the last one that ran or else the first that can.
func (p picker) pick(site int, tuning Tuning) (handwritten.Code, error) {
	k, d := p.op.Hand.Kernel, p.x.Devices.At(site)
	if wanted := tuning.Setting(k, site); wanted != (handwritten.Setting{}) {
		code, done, err := p.vet(placed{wanted, d}, false)
		if done && err == nil {
			return code, nil
		}
		tuning.Skip(site, err != nil)
	}
	var fallbacks []handwritten.Setting
	p.mu.Lock()
	if last, ok := p.running[d]; ok {
		fallbacks = append(fallbacks, last)
	}
	p.mu.Unlock()
	for _, variant := range k.VariantsFor(accelerators.SiteKind(d)) {
		fallbacks = append(fallbacks, k.Starts[variant])
	}
	var failures error
	for _, s := range fallbacks {
		code, _, err := p.vet(placed{s, d}, true)
		if err == nil {
			return code, nil
		}
		failures = errors.Join(failures, err)
	}
	return handwritten.Code{}, failures
}

// vet compiles a setting and compares it with the reference, as far as that is still to
// do. Unless wait is set it does not wait for a compile.
func (p picker) vet(s placed, wait bool) (_ handwritten.Code, done bool, err error) {
	code, done, err := p.op.Hand.Compile(context.Background(), s.Setting, s.on, wait)
	if !done {
		return code, false, nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	v := p.verdicts[s]
	if v == nil {
		v = &verdict{}
		p.verdicts[s] = v
	}
	if v.err != nil {
		return code, true, v.err
	}
	if err == nil && p.data.Part == nil {
		return code, true, nil
	}
	if err == nil && (v.uses == 0 || v.uses == recheckAt) {
		err = p.compare(s, code)
		if errors.Is(err, errReference) || errors.Is(err, device.ErrNoMemory) {
			return code, true, err // the variant is not to blame
		}
	}
	v.uses++
	if err != nil {
		v.err = fmt.Errorf("kernel %s: variant %s on %s: %w", p.name, s.Setting, accelerators.SiteID(s.on), err)
		p.x.Log.Warn("variant dropped", "error", v.err)
		return code, true, v.err
	}
	p.running[s.on] = s.Setting
	return code, true, nil
}

// Report mirrors hybrid.KernelReport.
type Report struct {
	Name     string
	Promises string
	Running  map[string]string
	Dropped  []string
}

// Reports describes each kernel, in no order.
func (r *Registry) Reports() (reports []Report) {
	r.mu.RLock()
	records := slices.Collect(maps.Values(r.kernels))
	r.mu.RUnlock()
	for _, k := range records {
		reports = append(reports, k.report())
	}
	return reports
}

func (k *record) report() Report {
	r := Report{
		Name: k.name, Running: map[string]string{},
		Promises: "hand-written: footprints are taken on trust, indices are not checked, and variants are compared on samples only",
	}
	if k.tolerance > 0 {
		r.Promises += fmt.Sprintf("; bits may differ between variants, splits and runs, by up to %g a call", k.tolerance)
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	for on, s := range k.running {
		r.Running[accelerators.SiteID(on)] = s.String()
	}
	for _, v := range k.verdicts {
		if v.err != nil {
			r.Dropped = append(r.Dropped, v.err.Error())
		}
	}
	slices.Sort(r.Dropped)
	return r
}
