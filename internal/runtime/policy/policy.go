// Package policy chooses how each round of a loop runs, and learns from its timings.
//
// A run is a series of rounds, each under one [execute.Choice]. A round is one step or,
// for a cyclic chain, several. The split is pinned by the user, follows another loop, comes
// from the balancer or serves an objective such as energy. The constants come from a tuner
// for each site.
//
// It reaches devices only through [Sites], so it can be tested without any.
package policy

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/troika/troika/internal/runtime/accelerators"
	"github.com/troika/troika/internal/runtime/chain"
	"github.com/troika/troika/internal/runtime/execute"
	"github.com/troika/troika/internal/runtime/launch"
	"github.com/troika/troika/internal/runtime/memory"
	"github.com/troika/troika/param"
)

// MaxNames is the most loops, and the most tuners, that a runtime remembers by name.
// Further ones work, but are left out of its report.
const MaxNames = 4096

// Sites is what the policy needs of the accelerators.
type Sites interface {
	// Devices returns those that are open so far.
	Devices() []*accelerators.Device
	// Pins returns each site's share, or nil unless the user has pinned them.
	Pins() []float64
	// Discover starts the search for devices, and Wait waits for its end.
	Discover()
	Wait(ctx context.Context) error
	// Compile is execute.Compile.
	Compile(ctx context.Context, b *chain.Binding, d *accelerators.Device, config launch.Config, wait bool) (ready bool, err error)
}

// Policy is what all the loops and tuners of one runtime share. It is safe for concurrent use.
type Policy struct {
	Sites      Sites
	Selection  accelerators.Selection
	Thresholds execute.Thresholds
	Log        *slog.Logger
	Untuned    bool // the runtime's own constants keep their defaults
	// Starts replaces some of those defaults.
	Starts param.Settings
	// Cores returns the most threads that the host can use now.
	Cores func() int
	// RankShare returns this rank's share of the rows. It is nil with no cluster.
	RankShare func() float64
	Ranks     Ranks // nil with no cluster

	objective atomic.Pointer[Objective]
	baselines atomic.Int32 // tuners that are timing their fastest values for the objective

	mu     sync.RWMutex
	loops  map[string]*Loop
	tuners map[string]*Tuner

	leadsMu sync.Mutex
	leads   memory.Table[arrayLeads]
	led     atomic.Bool // some array has a lead
}

// NewLoop returns the record of a loop. The caller makes one for each name.
func (p *Policy) NewLoop(name string) *Loop {
	l := &Loop{policy: p, Name: name, chains: map[string]*chainRecord{}}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.loops == nil {
		p.loops = map[string]*Loop{}
	}
	if len(p.loops) < MaxNames {
		p.loops[name] = l
	}
	return l
}

// Loops returns the loops, by name.
func (p *Policy) Loops() []*Loop { return byName(p, &p.loops) }

// Tuners returns the user's tuners, by name.
func (p *Policy) Tuners() []*Tuner { return byName(p, &p.tuners) }

func byName[T any](p *Policy, named *map[string]T) (all []T) {
	p.mu.RLock()
	defer p.mu.RUnlock()
	for _, name := range slices.Sorted(maps.Keys(*named)) {
		all = append(all, (*named)[name])
	}
	return all
}

// Save stores all that has been learned. Failing to costs only time later.
func (p *Policy) Save() {
	for _, l := range p.Loops() {
		l.save()
	}
	for _, t := range p.Tuners() {
		t.save()
	}
}
