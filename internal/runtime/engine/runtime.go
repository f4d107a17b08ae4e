// Package engine puts the parts of a runtime together, and opens and closes them.
//
// A hybrid.Runtime is a Runtime under another name, so the packages beside hybrid reach
// these parts by converting its pointer.
package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/troika/troika/device/cpu"
	"github.com/troika/troika/internal/runtime/accelerators"
	"github.com/troika/troika/internal/runtime/chain"
	"github.com/troika/troika/internal/runtime/comm"
	"github.com/troika/troika/internal/runtime/errs"
	"github.com/troika/troika/internal/runtime/execute"
	"github.com/troika/troika/internal/runtime/launch"
	"github.com/troika/troika/internal/runtime/memory"
	"github.com/troika/troika/internal/runtime/policy"
	"github.com/troika/troika/internal/runtime/pool"
	"github.com/troika/troika/internal/runtime/ranks"
	"github.com/troika/troika/internal/runtime/run"
	"github.com/troika/troika/internal/runtime/tasks"
	"github.com/troika/troika/internal/runtime/timeline"
	"github.com/troika/troika/internal/runtime/variants"
)

// Runtime owns the devices, one pool of threads, and what its loops have learned. Its fields
// are private, since hybrid.Runtime has them too.
type Runtime struct {
	options Options
	parts   *run.Shared
	tasks   *tasks.Scheduler
	cluster *ranks.Cluster // nil unless it is one of several
	meter   atomic.Pointer[Meter]

	mu       sync.Mutex
	sections map[string]Section
	onClose  map[*func()]bool
}

// Section is a part of the runtime's report that another package keeps.
type Section interface {
	// Report may be called from any goroutine.
	Report() any
	// Save stores what later processes should know. The runtime calls it as it closes.
	Save() error
}

type sectionFunc func() any

func (f sectionFunc) Report() any { return f() }
func (sectionFunc) Save() error   { return nil }

// sites is the policy's view of the accelerators.
type sites struct{ *accelerators.Set }

func (sites) Compile(ctx context.Context, b *chain.Binding, d *accelerators.Device, config launch.Config, wait bool) (bool, error) {
	return execute.Compile(ctx, b, d, config, wait)
}

// Open opens the devices that are named. On a cluster, all ranks fail if any does.
func Open(o Options) (*Runtime, error) {
	log := cmp.Or(o.Log, slog.New(slog.DiscardHandler))
	m := &execute.Machine{Pool: &pool.Pool{Processors: o.processors}, Timeline: &timeline.Recorder{}, Log: log, Thresholds: o.thresholds}
	m.Memory = &memory.Manager{Pool: m.Pool, Log: log}
	m.Devices = accelerators.NewSet(accelerators.Config{Drivers: o.drivers, Sharer: o.sharer, Sharers: o.sharers, Log: log, Timeline: m.Timeline})
	rt := &Runtime{options: o, sections: map[string]Section{}, onClose: map[*func()]bool{}}
	rt.parts = &run.Shared{
		Machine: m, Plans: &chain.Cache{Memory: m.Memory}, Ranks: ranks.Alone{}, Variants: &variants.Registry{},
		Policy: &policy.Policy{Sites: sites{m.Devices}, Thresholds: o.thresholds, Log: log, Cores: m.Pool.Cores, Starts: o.starts},
	}
	rt.tasks = tasks.NewScheduler(rt.parts)
	if o.network != nil && o.network.Size() > 1 {
		rt.cluster = ranks.NewCluster(m, o.network)
		rt.parts.Ranks, rt.parts.Policy.Ranks, rt.parts.Policy.RankShare = rt.cluster, rt.cluster, rt.cluster.Share
	}
	if err := rt.Agree("Open", rt.configure()); err != nil {
		_ = rt.Close()
		return nil, err
	}
	return rt, nil
}

// configure applies the settings that can be wrong.
func (rt *Runtime) configure() error {
	o, p := &rt.options, rt.parts
	if err := cpu.CheckArithmetic(); err != nil {
		return fmt.Errorf("%w: %w", errs.ErrDevice, err)
	}
	switch tune := os.Getenv("TROIKA_TUNE"); strings.ToLower(strings.TrimSpace(tune)) {
	case "", "on":
	case "off":
		p.Policy.Untuned = true
	default:
		return errs.Invalid("TROIKA_TUNE is %q; use on or off", tune)
	}
	if err := p.Devices.OpenNamed(o.Devices); err != nil {
		return fmt.Errorf("%s %q: %w", o.DevicesFrom, o.Devices, err)
	}
	p.Policy.Selection = p.Devices.Selection
	return nil
}

// Parts returns what the runtime's loops share.
func (rt *Runtime) Parts() *run.Shared { return rt.parts }

// Tasks returns the scheduler of the runtime's tasks.
func (rt *Runtime) Tasks() *tasks.Scheduler { return rt.tasks }

// Cluster returns the runtime's cluster, or nil if it is alone.
func (rt *Runtime) Cluster() *ranks.Cluster { return rt.cluster }

// Closed reports whether Close has been called.
func (rt *Runtime) Closed() bool { return rt.parts.Memory.Closed() }

var errLent = errs.Invalid("a function that works on an array in place cannot close the Runtime, which would wait for the function")

// Close waits for the work that has begun, saves what was learned and releases everything.
func (rt *Runtime) Close() error {
	p := rt.parts
	if err := rt.tasks.CheckClose(); err != nil {
		return err
	}
	if p.Memory.LentToCaller() {
		return errLent
	}
	if !p.Memory.Shut() {
		return nil
	}
	p.Devices.Shut()
	rt.tasks.Close()
	p.Memory.Close()
	p.Policy.Save()
	for name, s := range rt.Sections() {
		if err := s.Save(); err != nil {
			p.Log.Warn("timings not saved", "section", name, "error", err)
		}
	}
	rt.mu.Lock()
	onClose := maps.Clone(rt.onClose)
	rt.mu.Unlock()
	for f := range onClose {
		(*f)()
	}
	p.Pool.Close()
	err := errors.Join(p.Devices.Close(), p.Ranks.Close())
	if n := rt.options.network; n != nil {
		err = cmp.Or(err, n.Close())
	}
	return err
}

// OnClose has Close call f once all work has ended, and wait for it, unless forget is called first.
func (rt *Runtime) OnClose(f func()) (forget func()) {
	rt.mu.Lock()
	defer rt.mu.Unlock()
	rt.onClose[&f] = true
	return func() {
		rt.mu.Lock()
		defer rt.mu.Unlock()
		delete(rt.onClose, &f)
	}
}

// Agree waits for every rank to call it with the same text, and returns an error on all if any gave one.
func (rt *Runtime) Agree(what string, failure error) error {
	group := rt.parts.Ranks
	if err := group.Enter(); err != nil {
		return err
	}
	defer group.Leave()
	return group.Agree(ranks.Act{What: what}, failure)
}

// Detach lends f a runtime with this rank's devices and no cluster, and the network, which
// is nil if there is one rank.
func (rt *Runtime) Detach(f func(local *Runtime, n comm.Network) error) error {
	o := rt.options
	o.network = nil
	local, err := Open(o)
	if err == nil {
		defer local.Close()
	}
	if err := rt.Agree("Detach", err); err != nil {
		return err
	}
	var n comm.Network
	if rt.cluster != nil {
		n = rt.options.network
	}
	return rt.Agree("the end of Detach", f(local, n))
}

// SetSection has each report hold what f returns, under a name. A nil f removes the section.
func (rt *Runtime) SetSection(name string, f func() any) {
	rt.mu.Lock()
	defer rt.mu.Unlock()
	if f == nil {
		delete(rt.sections, name)
	} else {
		rt.sections[name] = sectionFunc(f)
	}
}

// Sections returns the sections by name.
func (rt *Runtime) Sections() map[string]Section {
	rt.mu.Lock()
	defer rt.mu.Unlock()
	return maps.Clone(rt.sections)
}

// SectionOf returns the section with a name, which starts as a new T.
func SectionOf[T any, S interface {
	*T
	Section
}](rt *Runtime, name string) S {
	rt.mu.Lock()
	defer rt.mu.Unlock()
	s, ok := rt.sections[name].(S)
	if !ok {
		s = new(T)
		rt.sections[name] = s
	}
	return s
}

// Marker is told when each run of a loop begins and ends.
type Marker interface {
	Begin()
	End()
}

// Meter gives the markers of loops.
type Meter struct {
	markerFor func(loop string) Marker
	markers   sync.Map // by loop
}

// SetMeter replaces the meter. Nil removes it.
func (rt *Runtime) SetMeter(markerFor func(loop string) Marker) {
	if markerFor == nil {
		rt.meter.Store(nil)
	} else {
		rt.meter.Store(&Meter{markerFor: markerFor})
	}
}

// Meter returns the meter, or nil.
func (rt *Runtime) Meter() *Meter { return rt.meter.Load() }

// Marker returns that of a loop.
func (m *Meter) Marker(l *run.Loop) Marker {
	if !l.Listed {
		return m.markerFor(l.Record.Name)
	}
	marker, ok := m.markers.Load(l)
	if !ok {
		marker, _ = m.markers.LoadOrStore(l, m.markerFor(l.Record.Name))
	}
	return marker.(Marker)
}
