package accelerators

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/troika/troika/device"
	"github.com/troika/troika/internal/runtime/errs"
	"github.com/troika/troika/internal/runtime/launch"
	"github.com/troika/troika/internal/runtime/timeline"
)

// Driver is the means of using one kind of device.
type Driver struct {
	Kind      device.Kind
	Find      func() ([]device.Found, error)
	NewEngine func(device.Device) launch.Engine
}

// Config says which devices a Set opens.
type Config struct {
	Drivers []Driver
	// Sharers processes see the same GPUs, and this is the one with index Sharer. They
	// take turns at picking them, and share them if there are too few.
	Sharer, Sharers int
	Log             *slog.Logger
	Timeline        *timeline.Recorder
}

// Set is a runtime's accelerators. It is safe for concurrent use.
type Set struct {
	Config
	Selection Selection

	discovering sync.Once
	discovered  chan struct{}
	mu          sync.Mutex // orders the end of a discovery with Close
	inventory   atomic.Pointer[inventory]
	closing     atomic.Bool
}

// inventory is the outcome of looking for accelerators. It never changes.
type inventory struct {
	open    []*Device
	leftOut []LeftOut
	pins    []float64
}

// LeftOut is a device that is not used, or a driver that gave none.
type LeftOut struct{ ID, Name, Driver, Reason string }

// NewSet returns a set that has not looked for devices yet.
func NewSet(c Config) *Set { return &Set{Config: c, discovered: make(chan struct{})} }

// OpenNamed opens the devices in a list such as "cpu,cuda:1", and no others ever. An
// empty list leaves the choice to Discover.
func (s *Set) OpenNamed(list string) (err error) {
	kinds := []device.Kind{device.CPU}
	for _, d := range s.Drivers {
		kinds = append(kinds, d.Kind)
	}
	if s.Selection, err = parseSelection(list, kinds); err != nil || len(s.Selection) == 0 {
		return err
	}
	v, err := s.search()
	if err != nil {
		return errors.Join(err, v.close())
	}
	s.inventory.Store(v)
	s.discovering.Do(func() { close(s.discovered) })
	return nil
}

// Discover starts looking for accelerators, unless that has begun. Loading a driver
// can take a second, so a program whose work is all small never does.
func (s *Set) Discover() {
	s.discovering.Do(func() {
		go func() {
			defer close(s.discovered)
			v, _ := s.search() // only a named device gives an error
			s.mu.Lock()
			defer s.mu.Unlock()
			if s.closing.Load() {
				_ = v.close()
				return
			}
			s.inventory.Store(v)
		}()
	})
}

// Wait returns once every driver has been loaded and its devices opened.
func (s *Set) Wait(ctx context.Context) error {
	s.Discover()
	select {
	case <-s.discovered:
	case <-ctx.Done():
		return ctx.Err()
	}
	if s.closing.Load() {
		return errs.ErrRuntimeClosed
	}
	return nil
}

// Discovered reports whether the search is over, so that Devices will not change.
func (s *Set) Discovered() bool { return s.inventory.Load() != nil }

// Devices returns the open devices, in the order of their sites.
func (s *Set) Devices() []*Device {
	if v := s.inventory.Load(); v != nil {
		return v.open
	}
	return nil
}

// At returns the device at a site, or nil for the host.
func (s *Set) At(site int) *Device {
	if site == 0 {
		return nil
	}
	return s.Devices()[site-1]
}

// Pins returns each site's share, or nil unless the user has pinned them.
func (s *Set) Pins() []float64 {
	if v := s.inventory.Load(); v != nil {
		return v.pins
	}
	return nil
}

// LeftOut lists what the search found and did not open.
func (s *Set) LeftOut() []LeftOut {
	if v := s.inventory.Load(); v != nil {
		return v.leftOut
	}
	return nil
}

// Shut refuses new turns and compiles.
func (s *Set) Shut() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closing.Store(true)
}

// Close releases the devices of a set that is shut, once their memory is freed.
func (s *Set) Close() error {
	if exitsThroughC {
		s.discovering.Do(func() { close(s.discovered) })
		<-s.discovered
	}
	if v := s.inventory.Load(); v != nil {
		return v.close()
	}
	return nil
}

func (v *inventory) close() (err error) {
	for _, d := range v.open {
		err = errors.Join(err, d.close())
	}
	return err
}

// search opens the devices that the selection asks for.
func (s *Set) search() (*inventory, error) {
	v := &inventory{}
	for _, driver := range s.Drivers {
		if !s.Selection.Wants(driver.Kind) {
			v.leftOut = append(v.leftOut, LeftOut{ID: string(driver.Kind), Reason: "not named"})
			continue
		}
		found, err := driver.Find()
		if err == nil && len(found) == 0 {
			err = errors.New("the driver lists no device")
		}
		if err != nil {
			v.leftOut = append(v.leftOut, LeftOut{ID: string(driver.Kind), Reason: err.Error()})
		}
		for _, n := range s.Selection {
			if n.kind == driver.Kind && !slices.ContainsFunc(found, func(f device.Found) bool { return n.matches(f.Info) }) {
				return v, errs.Device(n.String(), cmp.Or(err, fmt.Errorf("the driver lists %d", len(found))))
			}
		}
		for _, f := range s.ownShare(driver.Kind, found) {
			if err := s.consider(v, driver, f); err != nil {
				return v, err
			}
		}
	}
	v.pins = s.Selection.pins(v.open)
	return v, nil
}

// ownShare returns this process's share of what a driver has found. Devices named by
// number are left as they are.
func (s *Set) ownShare(kind device.Kind, found []device.Found) []device.Found {
	if s.Sharers < 2 || slices.ContainsFunc(s.Selection, func(n named) bool { return n.kind == kind && n.index != everyIndex }) {
		return found
	}
	// In order of UUID, two drivers of the same GPUs deal them alike.
	gpus := slices.DeleteFunc(slices.Clone(found), func(f device.Found) bool { return f.Info.HostCPU })
	slices.SortStableFunc(gpus, func(a, b device.Found) int { return cmp.Compare(a.Info.UUID, b.Info.UUID) })
	hands := min(s.Sharers, len(gpus))
	return slices.DeleteFunc(slices.Clone(found), func(f device.Found) bool {
		at := slices.IndexFunc(gpus, func(g device.Found) bool { return g.Info.Index == f.Info.Index })
		return at >= 0 && at%hands != s.Sharer%hands
	})
}

// consider opens a device, or notes why not.
func (s *Set) consider(v *inventory, driver Driver, f device.Found) error {
	isNamed := slices.ContainsFunc(s.Selection, func(n named) bool { return n.matches(f.Info) })
	twin := slices.IndexFunc(v.open, func(d *Device) bool { return f.Info.UUID != "" && d.Info.UUID == f.Info.UUID })
	var reason string
	switch {
	case !isNamed && len(s.Selection) > 0:
		reason = "not named"
	case !isNamed && f.Info.HostCPU:
		reason = "it is the host's own processor; name it in TROIKA_DEVICES to use it"
	case !isNamed && twin >= 0:
		reason = "it is already open as " + v.open[twin].ID + "; name it in TROIKA_DEVICES to use it"
	default:
		d, err := s.open(f, driver.NewEngine, len(v.open)+1)
		if err == nil {
			v.open = append(v.open, d)
			s.Log.Info("device opened", "device", d.ID, "name", d.Info.Name)
			return nil
		}
		if isNamed {
			return errs.Device(f.Info.ID(), err)
		}
		reason = err.Error()
	}
	s.Log.Info("device left out", "device", f.Info.ID(), "reason", reason)
	v.leftOut = append(v.leftOut, LeftOut{f.Info.ID(), f.Info.Name, f.Info.Driver, reason})
	return nil
}
