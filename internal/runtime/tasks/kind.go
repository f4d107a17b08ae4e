package tasks

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"weak"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/device"
	"github.com/troika/troika/internal/io/store"
	"github.com/troika/troika/internal/runtime/accelerators"
	"github.com/troika/troika/internal/runtime/chain"
	"github.com/troika/troika/internal/runtime/depend"
	"github.com/troika/troika/internal/runtime/errs"
	"github.com/troika/troika/internal/runtime/execute"
	"github.com/troika/troika/internal/runtime/launch"
	"github.com/troika/troika/internal/runtime/place"
	"github.com/troika/troika/internal/runtime/policy"
)

// maxKinds is the most that a scheduler remembers.
const maxKinds = 4096

// kindKey groups the tasks that take about the same time for a point.
type kindKey struct {
	size
	signature, functions string
	hand                 weak.Pointer[abi.Kernel] // two hand-written kernels may have one name
}

// kind is what has been learned about a kind of task.
type kind struct {
	place.Kind[*depend.Node[job]]
	tiny  bool       // on the host
	sites []kindSite // by accelerator, as far as they have been asked
}

type kindSite struct {
	compiling bool
	out       error
}

func (s *Scheduler) kindOf(f *form) *kind {
	k := s.kinds[f.kindKey]
	if k == nil {
		if len(s.kinds) >= maxKinds {
			clear(s.kinds)
		}
		k = &kind{}
		k.Paces = []place.Pace{{Usable: f.hostOut == nil}}
		s.kinds[f.kindKey] = k
	}
	return k
}

// hostSeconds returns a task's time on one core, or 0 if that is unknown.
func (j *job) hostSeconds() float64 { return j.form.kind.Paces[0].Seconds * j.work }

// bind returns a binding of its own for a task that has been validated.
func (s *Scheduler) bind(j *job) *chain.Binding {
	b := s.Plans.NewBinding(nil)
	_ = b.Check(j.calls())
	return b
}

// unfit returns why an accelerator cannot run a task, as far as that is known without compiling.
func (s *Scheduler) unfit(b *chain.Binding, d *accelerators.Device) error {
	if total, largest := b.Bytes(); !s.Devices.Selection.Strict() && (total > d.Info.Memory || largest > d.Info.MaxBuffer) {
		return fmt.Errorf("%w: a task's arrays take %d bytes", device.ErrNoMemory, total)
	}
	return execute.Unfit(b, d)
}

// enlist has the accelerators compile the kinds that are ready, and fails the tasks that no
// site will ever run. It reports whether there were any.
func (s *Scheduler) enlist() bool {
	for _, onBoard := range s.board.Kinds() {
		j := &onBoard.Oldest().Task
		if len(j.form.kind.sites) < len(s.sites)-1 && s.worthDevices(j) {
			s.ask(j)
		}
		if err := s.stranded(j); err != nil {
			s.hostWork = max(s.hostWork-j.seconds, 0)
			s.fail(s.board.Take(onBoard, 0), err)
			return true
		}
	}
	return false
}

func (s *Scheduler) worthDevices(j *job) bool {
	guess := float64(j.mainPoints) * j.form.mainCost * policy.GuessOperation
	return j.form.hostOut != nil || max(j.hostSeconds(), guess) >= s.Thresholds.DeviceSeconds
}

// ask starts the compiles of a task's kind on the accelerators.
func (s *Scheduler) ask(j *job) {
	k, b := j.form.kind, s.bind(j)
	s.recall(j.form.kindKey, k)
	for _, t := range s.sites[len(k.sites)+1:] {
		d := t.on
		out := s.unfit(b, d)
		k.sites = append(k.sites, kindSite{compiling: out == nil, out: out})
		if out != nil {
			continue
		}
		s.after(func() { _, out = execute.Compile(context.Background(), b, d, launch.Config{}, true) }, func() {
			k.sites[d.Site-1], k.Paces[d.Site].Usable = kindSite{out: out}, out == nil
		})
	}
}

// after calls wait on a goroutine of its own, and then takes in the outcome under the lock.
func (s *Scheduler) after(wait, then func()) {
	go func() {
		wait()
		s.mu.Lock()
		defer s.mu.Unlock()
		then()
		s.dispatch(nil)
	}()
}

// stranded returns why the tasks of a kind must fail, if they must.
func (s *Scheduler) stranded(j *job) error {
	if s.Memory.Closed() {
		return errs.ErrRuntimeClosed
	}
	k, hopeful := j.form.kind, j.form.hostOut == nil
	if !hopeful && (!s.Devices.Discovered() || len(s.sites) <= len(s.Devices.Devices())) {
		if !s.discovering {
			s.discovering = true
			s.after(func() { _ = s.Devices.Wait(context.Background()) }, func() {})
		}
		return nil
	}
	var failures error
	for i := range k.sites {
		state, d := &k.sites[i], s.sites[i+1].on
		if d.Lost() != nil && !state.compiling {
			state.out = d.Lost()
		}
		if state.out == nil {
			hopeful = true
			continue
		}
		k.Paces[d.Site].Usable, failures = false, errors.Join(failures, errs.Device(d.ID, state.out))
		j.queue.loop.Record.NoteOut(d, state.out)
	}
	switch {
	case failures != nil && (!hopeful || s.Devices.Selection.Strict()):
		return failures
	case !hopeful:
		return fmt.Errorf("%w: %w", errs.ErrDevice, j.form.hostOut)
	}
	return nil
}

// storeKey says what the paces of a kind were measured on.
func (s *Scheduler) storeKey(key kindKey) []string {
	parts := append(policy.StoreKey(key.signature, s.Devices.Devices()...), fmt.Sprint(key.size))
	if key.functions != "" || key.hand != (weak.Pointer[abi.Kernel]{}) {
		parts = append(append(parts, key.functions), policy.ProgramKey()...)
	}
	return parts
}

// recall starts the sites that a kind has not run on from what an earlier process measured.
func (s *Scheduler) recall(key kindKey, k *kind) {
	var paces []float64
	data, ok := store.Get("tasks", s.storeKey(key)...)
	if !ok || json.Unmarshal(data, &paces) != nil || len(paces) != len(k.Paces) {
		return
	}
	for site, pace := range paces {
		if k.Paces[site].Seconds == 0 {
			k.Paces[site].Assume(pace)
		}
	}
}

// saveKinds stores the paces of the kinds that had a choice of sites.
func (s *Scheduler) saveKinds() {
	for key, k := range s.kinds {
		if len(k.sites) == 0 {
			continue
		}
		paces := make([]float64, len(k.Paces))
		for site := range paces {
			paces[site] = k.Paces[site].Seconds
		}
		data, err := json.Marshal(paces)
		if err == nil {
			err = store.Put("tasks", data, s.storeKey(key)...)
		}
		if err != nil {
			s.Log.Warn("task timings not saved", "error", err)
		}
	}
}
