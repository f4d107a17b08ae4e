package param

import (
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
// A parameter follows the space that entered last, so two spaces may share one
// as long as their iterations do not overlap.
type Space struct {
	params  []Any
	version atomic.Uint64

	mu      sync.Mutex
	levels  []int
	active  int
	applied uint64 // the version that Get shows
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

// Enter starts an iteration. If no other is running, it first gives each
// parameter its level, or its pinned value; otherwise the new iteration shares
// the running values. Each Enter needs one Leave.
func (s *Space) Enter(levels []int) {
	s.mu.Lock()
	if s.active == 0 && (s.applied != s.version.Load() || !slices.Equal(levels, s.levels)) {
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
}

// Leave ends an iteration. The last to leave lets waiting settings take effect.
func (s *Space) Leave() {
	s.mu.Lock()
	s.active--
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
