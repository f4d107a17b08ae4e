package hybrid

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/troika/troika/device"
)

// driver lists the devices of one kind.
type driver struct {
	kind device.Kind
	find func() ([]device.Found, error)
}

// inventory is the outcome of looking for accelerators. It never changes.
type inventory struct {
	open    []*accelerator
	leftOut []DeviceReport
	shares  []float64 // by site, if they are pinned
}

func (rt *Runtime) accelerators() []*accelerator {
	if v := rt.inventory.Load(); v != nil {
		return v.open
	}
	return nil
}

// discover starts looking for accelerators, unless that has begun. Loading a
// driver can take a second, so a program whose work is all small never does.
func (rt *Runtime) discover() {
	rt.discovering.Do(func() {
		go func() {
			defer close(rt.discovered)
			v, _ := rt.survey() // only a named device gives an error
			rt.mu.Lock()
			defer rt.mu.Unlock()
			if rt.closed.Load() {
				_ = v.close()
				return
			}
			rt.inventory.Store(v)
		}()
	})
}

// WaitDevices waits until every driver has been loaded and its devices opened.
// Loops need no such wait: they start on the CPU and take devices as they come.
func (rt *Runtime) WaitDevices(ctx context.Context) error {
	if rt.closed.Load() {
		return fmt.Errorf("hybrid: %w", errRuntimeClosed)
	}
	rt.discover()
	select {
	case <-rt.discovered:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// survey opens the devices that the selection asks for.
func (rt *Runtime) survey() (*inventory, error) {
	v := &inventory{}
	for _, drv := range rt.drivers {
		if !rt.selection.wants(drv.kind) {
			v.leftOut = append(v.leftOut, DeviceReport{ID: string(drv.kind), Reason: "not named"})
			continue
		}
		found, err := drv.find()
		if err == nil && len(found) == 0 {
			err = errors.New("the driver lists no device")
		}
		if err != nil {
			v.leftOut = append(v.leftOut, DeviceReport{ID: string(drv.kind), Reason: err.Error()})
		}
		for _, w := range rt.selection {
			if w.kind != drv.kind || slices.ContainsFunc(found, func(f device.Found) bool { return w.matches(f.Info) }) {
				continue
			}
			if err == nil {
				err = fmt.Errorf("the driver lists %d", len(found))
			}
			return v, fmt.Errorf("%w: %s: %w", ErrDevice, w, err)
		}
		for _, f := range rt.ownDevices(drv.kind, found) {
			if err := rt.consider(v, f); err != nil {
				return v, err
			}
		}
	}
	v.pin(rt.selection)
	return v, nil
}

// consider opens a device, or notes why not.
func (rt *Runtime) consider(v *inventory, f device.Found) error {
	named := slices.ContainsFunc(rt.selection, func(w wish) bool { return w.matches(f.Info) })
	twin := slices.IndexFunc(v.open, func(d *accelerator) bool { return f.Info.UUID != "" && d.info.UUID == f.Info.UUID })
	var reason string
	switch {
	case !named && len(rt.selection) > 0:
		reason = "not named"
	case !named && f.Info.HostCPU:
		reason = "it is the host's own processor; name it in TROIKA_DEVICES to use it"
	case !named && twin >= 0:
		reason = "it is already open as " + v.open[twin].id + "; name it in TROIKA_DEVICES to use it"
	default:
		d, err := openAccelerator(rt, f)
		if err == nil {
			v.open = append(v.open, d)
			rt.log.Info("device opened", "device", d.id, "name", d.info.Name)
			return nil
		}
		if named {
			return fmt.Errorf("%w: %s: %w", ErrDevice, f.Info.ID(), err)
		}
		reason = err.Error()
	}
	rt.log.Info("device left out", "device", f.Info.ID(), "reason", reason)
	v.leftOut = append(v.leftOut, DeviceReport{ID: f.Info.ID(), Name: f.Info.Name, Driver: f.Info.Driver, Reason: reason})
	return nil
}

// pin gives each site its share. Devices named together divide theirs equally.
func (v *inventory) pin(s selection) {
	if !s.pinned() {
		return
	}
	v.shares = make([]float64, 1+len(v.open))
	for _, w := range s {
		var sites []int
		if w.kind == device.CPU {
			sites = []int{0}
		}
		for i, d := range v.open {
			if w.matches(d.info) {
				sites = append(sites, i+1)
			}
		}
		for _, site := range sites {
			v.shares[site] = w.share / float64(len(sites))
		}
	}
}

func (v *inventory) close() (err error) {
	for _, d := range v.open {
		err = errors.Join(err, d.close())
	}
	return err
}
