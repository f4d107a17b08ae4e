package policy

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/troika/troika/internal/runtime/errs"
	"github.com/troika/troika/internal/runtime/tune"
	"github.com/troika/troika/param"
)

// Steering mirrors hybrid.Steering.
type Steering struct {
	Set                             param.Settings
	Release, Pause, Resume, Restart []string
}

// Steer makes all of the changes, or none.
func (p *Policy) Steer(s Steering) error {
	all := p.steerables()
	edits, err := all.edits(s)
	pause, pauseErr := all.named(s.Pause)
	resume, resumeErr := all.named(s.Resume)
	restart, restartErr := all.named(s.Restart)
	if err := errors.Join(err, pauseErr, resumeErr, restartErr); err != nil {
		return err
	}
	var edited []*tune.Tuner
	for _, t := range all {
		params := t.Params()
		if slices.ContainsFunc(edits, func(e tune.Edit) bool { return slices.Contains(params, e.Param) }) {
			edited = append(edited, t.Tuner)
		}
	}
	if err := tune.Apply(edited, edits...); err != nil {
		return err
	}
	for _, t := range resume {
		t.Pause(false)
	}
	for _, t := range restart {
		t.Restart()
	}
	for _, t := range pause {
		t.Pause(true)
	}
	for _, t := range all {
		if t.site != nil && slices.Contains(edited, t.Tuner) {
			t.site.steered.Store(true)
		}
	}
	return nil
}

// steerable is a tuner, and the names that it answers to, its ID last.
type steerable struct {
	*tune.Tuner
	names []string
	site  *siteTuner // nil for a user's
}

type steerables []steerable

func (p *Policy) steerables() (all steerables) {
	for _, t := range p.Tuners() {
		all = append(all, steerable{t.Tuner, []string{"*", t.Name, TunerID(t.Name)}, nil})
	}
	for _, l := range p.Loops() {
		l.mu.Lock()
		for _, t := range l.allTuners() {
			all = append(all, steerable{t.Tuner, []string{"*", l.Name, l.Name + "@" + t.site, t.id}, t})
		}
		l.mu.Unlock()
	}
	return all
}

// directory finds things by name.
type directory[T any] struct{ exact, folded map[string][]T }

func newDirectory[T any]() directory[T] { return directory[T]{map[string][]T{}, map[string][]T{}} }

func (d directory[T]) add(name string, v T) {
	lower := strings.ToLower(name)
	d.exact[name], d.folded[lower] = append(d.exact[name], v), append(d.folded[lower], v)
}

func (d directory[T]) find(name string) []T {
	if found := d.exact[name]; found != nil {
		return found
	}
	return d.folded[strings.ToLower(name)]
}

func (all steerables) named(names []string) (found []*tune.Tuner, err error) {
	tuners, known := newDirectory[*tune.Tuner](), []string(nil)
	for _, t := range all {
		for _, name := range t.names {
			tuners.add(name, t.Tuner)
		}
		known = append(known, t.names[1])
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		some := tuners.find(name)
		if some == nil {
			return nil, unknownName("tuner", name, known)
		}
		found = append(found, some...)
	}
	return found, nil
}

// edits gives each parameter that s names one edit.
func (all steerables) edits(s Steering) ([]tune.Edit, error) {
	params, known := newDirectory[param.Any](), []string(nil)
	for _, t := range all {
		for _, p := range t.Params() {
			params.add(p.Name(), p)
			for _, name := range t.names {
				params.add(name+"."+p.Name(), p)
			}
			known = append(known, t.names[1]+"."+p.Name())
		}
	}
	names := slices.Concat(slices.Sorted(maps.Keys(s.Set)), s.Release)
	slices.SortStableFunc(names, func(a, b string) int { return len(b) - len(a) })
	var edits []tune.Edit
	namedBy := map[param.Any]string{}
	for _, name := range names {
		found := params.find(name)
		if found == nil {
			return nil, unknownName("parameter", name, known)
		}
		value, set := s.Set[name]
		if set && slices.Contains(s.Release, name) {
			return nil, fmt.Errorf("%w %q: it is both set and released; keep one", param.ErrInvalid, name)
		}
		for _, p := range found {
			if other, taken := namedBy[p]; !taken {
				namedBy[p], edits = name, append(edits, tune.Edit{Param: p, Value: value, Release: !set})
			} else if other != name && len(other) == len(name) {
				return nil, fmt.Errorf("%w %q: %q names it too; keep one", param.ErrInvalid, name, other)
			}
		}
	}
	return edits, nil
}

func unknownName(kind, name string, known []string) error {
	const listed = 24
	slices.Sort(known)
	if known = slices.Compact(known); len(known) == 0 {
		return fmt.Errorf("%w %q: there is no %s yet", errs.ErrUnknownName, name, kind)
	} else if len(known) > listed {
		known = append(known[:listed], "...")
	}
	return fmt.Errorf("%w %q: there is no such %s, only %s", errs.ErrUnknownName, name, kind, strings.Join(known, ", "))
}
