package driver

import (
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/troika/troika/device"
	"github.com/troika/troika/device/internal/signals"
	"github.com/troika/troika/internal/io/store"
)

type program struct {
	resource
	module Module

	mu        sync.Mutex
	functions map[string]*function
}

type function struct {
	device.Function // the Module's
	name            string
	program         *program
}

func (d *dev) Compile(source string) (device.Program, error) {
	p := &program{functions: map[string]*function{}}
	err := p.create(d, func() (err error) {
		p.module, err = d.build(source)
		return err
	})
	if err != nil {
		return nil, err
	}
	d.mu.Lock()
	closed := d.closed
	d.mu.Unlock()
	if closed { // meanwhile, so nobody is left to free the program
		return nil, errors.Join(d.fail(errClosed), p.Free())
	}
	return p, nil
}

// build loads the cached binary of source, or else compiles and caches it.
func (d *dev) build(source string) (Module, error) {
	if strings.Contains(source, "\x00") {
		return nil, errors.New("the source holds a NUL byte")
	}
	defer signals.Shield()()
	kind := string(d.info.Kind)
	key := []string{source, d.ctx.Options(), d.info.Name, d.info.Driver}
	if binary, ok := store.Get(kind, key...); ok && len(binary) > 0 {
		if m, err := d.ctx.Load(binary); err == nil || errors.Is(err, device.ErrLost) {
			return m, err
		}
	}
	m, binary, err := d.ctx.Build(source)
	if err == nil && len(binary) > 0 {
		_ = store.Put(kind, binary, key...) // the next run compiles again
	}
	return m, err
}

func (p *program) Function(name string) (device.Function, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.freed.Load() {
		return nil, p.dev.fail(fmt.Errorf("kernel %s: its program is freed", name))
	}
	if f, ok := p.functions[name]; ok {
		return f, nil
	}
	f := &function{name: name, program: p}
	err := p.dev.do(func() (err error) {
		if f.Function, err = p.module.Kernel(name); err != nil {
			return fmt.Errorf("kernel %s: %w", name, err)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	p.functions[name] = f
	return f, nil
}

func (p *program) Free() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.destroy(p.module.Free)
}

// checkLaunch returns the function of a launch that d can make.
func (d *dev) checkLaunch(l *device.Launch) (*function, error) {
	f, ok := l.Function.(*function)
	if !ok || !f.program.usableOn(d) {
		return nil, fmt.Errorf("cannot launch a function: %w", errForeign)
	}
	threads := 1
	for axis, n := range l.Block {
		if n < 1 || n > f.MaxBlock()/threads {
			return nil, fmt.Errorf("kernel %s: a block of %v is not 1 to %d threads", f.name, l.Block, f.MaxBlock())
		}
		threads *= n
		if g := l.Grid[axis]; g < 1 || g >= 1<<31 {
			return nil, fmt.Errorf("kernel %s: a grid of %v is not 1 to 2^31-1 blocks along each axis", f.name, l.Grid)
		}
	}
	for i, a := range l.Args {
		if a.Buffer != nil {
			if _, err := d.own(a.Buffer); err != nil {
				return nil, fmt.Errorf("kernel %s: argument %d: %w", f.name, i, err)
			}
		} else if len(a.Value) == 0 {
			return nil, fmt.Errorf("kernel %s: argument %d has neither a buffer nor a value", f.name, i)
		}
	}
	return f, nil
}
