package launch

import (
	"errors"
	"fmt"
	"sync"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/device"
)

var errClosed = errors.New("launch: the engine is closed")

// engine compiles and owns the programs of one device.
type engine struct {
	dev  device.Device
	info device.Info

	inexact    func() (abi.Needs, error) // what tryFloats found
	background sync.Mutex                // held by the one fused compile under way

	mu       sync.Mutex
	idle     sync.Cond // signalled when building falls
	building int
	closed   bool
	singles  map[*abi.Kernel]func() (*single, error)
	fused    map[string]*fused
	programs []device.Program
	sites    []Fault // by the number that a device reports, less one

	ids sync.Map // the ID of each device.Function's Program
}

// New returns the engine of an open device. Closing the engine, once its
// streams are closed, leaves the device open.
func New(dev device.Device) Engine {
	e := &engine{
		dev:     dev,
		info:    dev.Info(),
		singles: map[*abi.Kernel]func() (*single, error){},
		fused:   map[string]*fused{},
	}
	e.idle.L, e.inexact = &e.mu, sync.OnceValues(e.tryFloats)
	return e
}

// Prepare ignores the configuration: one program serves every block shape, and
// fused programs depend on the jobs.
func (e *engine) Prepare(k *abi.Kernel, _ Config) error {
	_, err := e.single(k)
	return err
}

// single returns a kernel's own program, and builds it on first use.
func (e *engine) single(k *abi.Kernel) (*single, error) {
	e.mu.Lock()
	get := e.singles[k]
	if get == nil {
		firstSite := len(e.sites)
		for site := range k.Sites {
			e.sites = append(e.sites, Fault{Kernel: k, Site: site})
		}
		get = sync.OnceValues(func() (*single, error) {
			p, err := e.buildSingle(k, firstSite)
			if err != nil {
				return nil, fmt.Errorf("kernel %s on %s: %w", k.Name, e.info.ID(), err)
			}
			return p, nil
		})
		e.singles[k] = get
	}
	e.mu.Unlock()
	return get()
}

// fault returns the error that a device reported by number.
func (e *engine) fault(number int) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if number > len(e.sites) {
		return fmt.Errorf("%s reported fault %d, which no kernel has", e.info.ID(), number)
	}
	f := e.sites[number-1]
	return &f
}

// compile builds the named template and returns the entry points asked for.
func (e *engine) compile(template string, data any, entries ...string) ([]device.Function, error) {
	source, err := render(e.info.Kind, template, data)
	if err != nil {
		return nil, err
	}
	e.mu.Lock()
	if e.closed {
		e.mu.Unlock()
		return nil, errClosed
	}
	e.building++
	e.mu.Unlock()
	defer e.built()

	program, err := e.dev.Compile(source)
	if err != nil {
		return nil, err
	}
	e.mu.Lock()
	e.programs = append(e.programs, program)
	e.mu.Unlock()
	functions := make([]device.Function, len(entries))
	for i, name := range entries {
		if functions[i], err = program.Function(name); err != nil {
			return nil, err
		}
		e.ids.Store(functions[i], ProgramID(source, name))
	}
	return functions, nil
}

// built ends what building counted.
func (e *engine) built() {
	e.mu.Lock()
	e.building--
	e.mu.Unlock()
	e.idle.Broadcast()
}

func (e *engine) Close() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.closed = true
	for e.building > 0 {
		e.idle.Wait()
	}
	var errs []error
	for _, p := range e.programs {
		errs = append(errs, p.Free())
	}
	e.programs = nil
	clear(e.singles)
	return errors.Join(errs...)
}
