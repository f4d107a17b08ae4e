package param

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// A Config is a configuration under consideration. Read it with [Parameter.In].
// It is valid only during the call that it was passed to.
type Config struct {
	params []Any
	pins   []any
	levels []int
}

// A Constraint reports whether a configuration is legal. It must be a quick,
// pure function of the values in c.
type Constraint func(c Config) bool

// A Space is the parameters that one tuner changes together. It keeps their
// values still while an iteration runs. Only authors of tuners need it.
//
// A parameter follows the space that entered last. Spaces whose iterations may
// overlap call [Space.Share].
type Space struct {
	params  []Any
	version atomic.Uint64

	mu      sync.Mutex
	levels  []int
	active  int
	applied uint64 // the version that Get shows
	shares  bool   // another space that has called Share has one of its parameters
}

// NewSpace groups parameters. It reports any that was declared wrongly, and names used twice.
func NewSpace(params ...Any) (*Space, error) {
	s := &Space{params: slices.Clone(params)}
	names := make(map[string]bool, len(params))
	for i, p := range params {
		if p == nil {
			return nil, fmt.Errorf("%w: number %d is nil", ErrInvalid, i+1)
		}
		if err := p.Err(); err != nil {
			return nil, err
		}
		name := strings.ToLower(p.Name())
		if names[name] {
			return nil, invalid(p.Name(), "the name is used twice: rename one")
		}
		names[name] = true
	}
	s.version.Store(1)
	return s, nil
}

// Version changes whenever a parameter is pinned, released or entered by another space.
func (s *Space) Version() uint64 { return s.version.Load() }

// Share lets the space have parameters in common with others that call it. Such a
// parameter keeps its value for as long as any of them is in an iteration.
func (s *Space) Share() {
	for _, p := range s.params {
		if other := p.join(s); other != nil && other != s {
			other.startSharing()
			s.startSharing()
		}
	}
}

func (s *Space) startSharing() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.shares && s.active > 0 {
		s.addHolds(1)
	}
	s.shares = true
}

func (s *Space) addHolds(change int) {
	for _, p := range s.params {
		p.addHold(change)
	}
}

// enterShared is Enter for the first iteration of a space that shares.
func (s *Space) enterShared(levels []int) (running []int) {
	s.levels, s.applied = append(s.levels[:0], levels...), s.version.Load()
	for i, p := range s.params {
		// A space that does not own a parameter is not told of its settings, so it must look again.
		former, level := p.hold(s, levels[i])
		if former != s {
			cmp.Or(former, s).version.Add(1)
		}
		s.levels[i] = level
	}
	if slices.Equal(s.levels, levels) {
		return nil
	}
	return slices.Clone(s.levels)
}

// Enter starts an iteration. If no other is running, it first gives each
// parameter its level, or its pinned value; otherwise the new iteration shares
// the running values. Each Enter needs one Leave.
//
// If other spaces hold some parameters at other levels, it returns the levels that run.
func (s *Space) Enter(levels []int) (running []int) {
	s.mu.Lock()
	if s.active == 0 && s.shares {
		running = s.enterShared(levels)
	} else if s.active == 0 && (s.applied != s.version.Load() || !slices.Equal(levels, s.levels)) {
		for _, p := range s.params {
			if former := p.adopt(s); former != nil && former != s {
				former.version.Add(1)
			}
		}
		s.levels = append(s.levels[:0], levels...)
		s.publish()
	}
	s.active++
	s.mu.Unlock()
	return running
}

// Leave ends an iteration. The last to leave lets waiting settings take effect.
func (s *Space) Leave() {
	s.mu.Lock()
	if s.active--; s.active == 0 && s.shares {
		s.addHolds(-1)
	}
	if s.active == 0 && s.applied != s.version.Load() {
		s.publishPins()
	}
	s.mu.Unlock()
}

// touch notes a change of some parameter's setting.
func (s *Space) touch() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.version.Add(1)
	if s.active == 0 {
		s.publishPins()
	}
}

func (s *Space) publish() {
	s.applied = s.version.Load()
	for i, p := range s.params {
		p.publish(s, s.levels[i])
	}
}

// publishPins shows new settings, and leaves it to the next Enter to take back
// any parameter that another space has adopted.
func (s *Space) publishPins() {
	s.publish()
	s.applied = 0
}

// Legal returns a test of levels against the constraints, with the parameters
// that are now pinned held at their values. It returns nil for no constraints.
func (s *Space) Legal(constraints ...Constraint) func(levels []int) bool {
	if len(constraints) == 0 {
		return nil
	}
	pins := make([]any, len(s.params))
	for i, p := range s.params {
		pins[i] = p.pinned()
	}
	return func(levels []int) bool {
		for _, ok := range constraints {
			if !ok(Config{s.params, pins, levels}) {
				return false
			}
		}
		return true
	}
}
