package param

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// ErrInvalid is wrapped by every error about a declaration, a value or a setting.
var ErrInvalid = errors.New("invalid parameter")

func invalid(name, format string, args ...any) error {
	return fmt.Errorf("%w %q: %w", ErrInvalid, name, fmt.Errorf(format, args...))
}

// A Layer is where a parameter's value comes from. A later layer hides the earlier ones.
type Layer int

// The layers, earliest first. All but Tuned pin the parameter.
const (
	Tuned  Layer = iota // the start, or the tuner's choice
	Preset              // settings that ship with the program
	File                // the file named by TROIKA_PARAMS_FILE
	Env                 // TROIKA_PARAMS
	Code                // Parameter.Set
	Live                // an edit from outside the running program
)

var layerNames = [...]string{"tuned", "preset", "file", "environment", "code", "live"}

func (l Layer) String() string {
	if l < Tuned || l > Live {
		return fmt.Sprintf("Layer(%d)", int(l))
	}
	return layerNames[l]
}

// MarshalText writes the layer's name.
func (l Layer) MarshalText() ([]byte, error) { return []byte(l.String()), nil }

// UnmarshalText reads a layer's name.
func (l *Layer) UnmarshalText(text []byte) error {
	i := slices.Index(layerNames[:], string(text))
	if i < 0 {
		return fmt.Errorf("unknown layer %q: want one of %s", text, strings.Join(layerNames[:], ", "))
	}
	*l = Layer(i)
	return nil
}

// Any is a [Parameter] of any type, seen through text. Only this package implements it.
type Any interface {
	Name() string
	Err() error
	Info() Info
	Grid() Grid
	SetText(layer Layer, text string) error
	Unset(layer Layer)
	Release()

	check(text string) error
	pinned() any // a *T, or nil
	adopt(s *Space) (former *Space)
	publish(from *Space, level int)
	join(s *Space) (other *Space)
	hold(s *Space, level int) (former *Space, running int)
	addHold(change int)
}

// Info describes a parameter at one moment, for reports.
type Info struct {
	Name    string   `json:"name"`
	Values  string   `json:"values"`            // what it accepts, in words
	Choices []string `json:"choices,omitempty"` // every value, if there are at most 64
	Value   string   `json:"value"`
	Pinned  bool     `json:"pinned"`
	Source  Layer    `json:"source"`
}

const maxListed = 64

// A Parameter is a named value that a tuner may choose. It is safe for
// concurrent use and must not be copied.
type Parameter[T comparable] struct {
	current atomic.Pointer[T]
	name    string
	domain  domain[T]
	err     error

	mu     sync.Mutex
	level  int // the tuner's latest choice
	layers [Live + 1]*T
	owner  *Space // the space whose iterations a change must not interrupt
	sharer *Space // the latest to call Share
	holds  int    // spaces that share it and are in an iteration
}

func newParameter[T comparable](name string, start T, d domain[T], err error) *Parameter[T] {
	p := &Parameter[T]{name: name, domain: d}
	p.current.Store(&start)
	switch {
	case err != nil:
		p.err = invalid(name, "%w", err)
	case name == "" || name != strings.TrimSpace(name) || strings.ContainsAny(name, "=,;\n"):
		p.err = invalid(name, "give it a name without = , ; or outer spaces")
	default:
		var ok bool
		if p.level, ok = d.find(start); !ok {
			p.err = invalid(name, "the start %v is not among its values (%s)", start, d.words)
		}
		p.domain.start = p.level
	}
	return p
}

// Get returns the current value.
func (p *Parameter[T]) Get() T { return *p.current.Load() }

// Name returns the parameter's name.
func (p *Parameter[T]) Name() string { return p.name }

// Err reports what was wrong with the constructor's arguments, if anything.
func (p *Parameter[T]) Err() error {
	if p == nil || p.current.Load() == nil {
		return fmt.Errorf("%w: make it with param.Int, Float, Bool, Choice or Ordered", ErrInvalid)
	}
	return p.err
}

// Set pins the parameter at v until Release. A value that the parameter does
// not accept is an error and changes nothing. If an iteration is running, the
// change waits for its end; otherwise Get sees it at once.
func (p *Parameter[T]) Set(v T) error { return p.pin(Code, v) }

// SetText is Set for a value written as text, in the given layer.
func (p *Parameter[T]) SetText(layer Layer, text string) error {
	if err := p.check(text); err != nil {
		return err
	}
	v, _ := p.domain.parse(strings.TrimSpace(text))
	return p.pin(layer, v)
}

func (p *Parameter[T]) check(text string) error {
	if err := p.Err(); err != nil {
		return err
	}
	if _, ok := p.Grid().Find(strings.TrimSpace(text)); !ok {
		return invalid(p.name, "%q is not among its values (%s)", text, p.domain.words)
	}
	return nil
}

func (p *Parameter[T]) pin(layer Layer, v T) error {
	if err := p.Err(); err != nil {
		return err
	}
	if layer < Preset || layer > Live {
		return invalid(p.name, "cannot set layer %v: use Preset, File, Env, Code or Live", layer)
	}
	if _, ok := p.domain.find(v); !ok {
		return invalid(p.name, "%v is not among its values (%s)", v, p.domain.words)
	}
	p.edit(func() { p.layers[layer] = &v })
	return nil
}

// Release undoes Set and any live edit. The value then comes from the
// environment, a file or a preset if one names it, and otherwise from the tuner.
func (p *Parameter[T]) Release() {
	p.edit(func() { p.layers[Code], p.layers[Live] = nil, nil })
}

// Unset removes the setting in one layer, if there is one.
func (p *Parameter[T]) Unset(layer Layer) {
	if layer >= Preset && layer <= Live {
		p.edit(func() { p.layers[layer] = nil })
	}
}

// edit changes the layers and has the result published when that is safe.
func (p *Parameter[T]) edit(change func()) {
	if p.Err() != nil {
		return
	}
	p.mu.Lock()
	before, _ := p.top()
	change()
	after, _ := p.top()
	same := before == after || before != nil && after != nil && *before == *after
	owner := p.owner
	if owner == nil {
		p.store()
	}
	p.mu.Unlock()
	if owner != nil && !same {
		owner.touch()
	}
}

// top returns the setting that hides the others, or nil. The caller holds p.mu.
func (p *Parameter[T]) top() (*T, Layer) {
	for l := Live; l >= Preset; l-- {
		if p.layers[l] != nil {
			return p.layers[l], l
		}
	}
	return nil, Tuned
}

// store makes the due value visible to Get. The caller holds p.mu.
func (p *Parameter[T]) store() {
	if pin, _ := p.top(); pin != nil {
		p.current.Store(pin)
	} else if v := p.domain.at(p.level); v != p.Get() {
		p.current.Store(new(v))
	}
}

func (p *Parameter[T]) publish(from *Space, level int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.owner == from && p.holds == 0 {
		p.level = level
		p.store()
	}
}

func (p *Parameter[T]) pinned() any {
	p.mu.Lock()
	defer p.mu.Unlock()
	if pin, _ := p.top(); pin != nil {
		return pin
	}
	return nil
}

func (p *Parameter[T]) adopt(s *Space) (former *Space) {
	p.mu.Lock()
	defer p.mu.Unlock()
	former, p.owner = p.owner, s
	return former
}

func (p *Parameter[T]) join(s *Space) (other *Space) {
	p.mu.Lock()
	defer p.mu.Unlock()
	other, p.sharer = p.sharer, s
	return other
}

// hold keeps the value still for an iteration of a space, which chooses it unless another already has.
func (p *Parameter[T]) hold(s *Space, level int) (former *Space, running int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.holds++; p.holds > 1 {
		return nil, p.level
	}
	former, p.owner, p.level = p.owner, s, level
	p.store()
	return former, level
}

// addHold counts one more or one fewer. When none is left, a waiting setting takes effect.
func (p *Parameter[T]) addHold(change int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.holds += change; p.holds == 0 {
		p.store()
	}
}

// In returns the value that p has in a configuration under consideration.
// Constraints read parameters with In, since Get gives the running value.
// For a parameter that is not part of the configuration, In is Get.
func (p *Parameter[T]) In(c Config) T {
	i := slices.Index(c.params, Any(p))
	switch {
	case i < 0:
		return p.Get()
	case c.pins[i] != nil:
		return *c.pins[i].(*T)
	}
	return p.domain.at(c.levels[i])
}

// Info describes the parameter. A pinned one shows its pinned value, even while
// that waits for the running iteration to end.
func (p *Parameter[T]) Info() Info {
	if err := p.Err(); err != nil {
		return Info{Name: p.name, Values: err.Error()}
	}
	p.mu.Lock()
	v, layer := p.top()
	p.mu.Unlock()
	if v == nil {
		v = p.current.Load()
	}
	info := Info{Name: p.name, Values: p.domain.words, Value: fmt.Sprint(*v), Pinned: layer != Tuned, Source: layer}
	if p.domain.n <= maxListed {
		for i := range p.domain.n {
			info.Choices = append(info.Choices, fmt.Sprint(p.domain.at(i)))
		}
	}
	return info
}

// A Grid is the values that a tuner chooses from, numbered from level 0.
type Grid struct {
	Len     int
	Start   int                                    // the level of the declared start
	Ordered bool                                   // neighbouring levels behave alike
	Number  func(level int) float64                // the values, ascending; nil if they are not numbers
	Text    func(level int) string                 // a value as text
	Find    func(text string) (level int, ok bool) // the inverse of Text
}

// Grid returns the parameter's levels, or the zero Grid if Err is not nil.
func (p *Parameter[T]) Grid() Grid {
	if p.Err() != nil {
		return Grid{}
	}
	d := &p.domain
	return Grid{
		Len: d.n, Start: d.start, Ordered: d.ordered, Number: d.number,
		Text: func(level int) string { return fmt.Sprint(d.at(level)) },
		Find: func(text string) (int, bool) {
			if v, ok := d.parse(text); ok {
				return d.find(v)
			}
			return 0, false
		},
	}
}
