package launch

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/device"
)

// Program is an entry point of compiled code, as some consecutive jobs use it.
type Program struct {
	ID   string // the same in every process for the same source and entry
	Jobs int    // in its launch; more than one are fused
}

// Screen is asked before a launch whether its program may run. It need not be asked again
// once it has answered forGood. Its error is ErrUnchecked, or why the program is refused.
type Screen func(id string) (forGood bool, err error)

// ErrUnchecked is a Screen's answer for a program that has yet to be checked.
var ErrUnchecked = errors.New("its program has not been checked on this device")

// Unchecked is ErrUnchecked as Run returns it.
type Unchecked struct{ Program Program }

func (u *Unchecked) Error() string { return ErrUnchecked.Error() }
func (u *Unchecked) Unwrap() error { return ErrUnchecked }

// Screened is a Stream whose launches can be held back, as can those of [New].
type Screened interface {
	Stream
	// SetScreen makes Run stop, with the screen's error, at the first job that it does not
	// admit. If a fused program is refused, its jobs run apart.
	SetScreen(Screen)
	// First returns the program that Run would launch first. It starts no compile.
	First(jobs []Job) (Program, error)
	// Carried waits for the queue, and returns a copy of the device's [Carry.Values], if it has any.
	Carried() ([]uint32, error)
}

// EndsOnAnyData reports whether a kernel's points are sure to end whatever its arrays hold.
func EndsOnAnyData(k *abi.Kernel) bool {
	return k.Work != abi.WorkByData || k.Loopless
}

// ProgramID returns the ID of an entry point in some source.
func ProgramID(source, entry string) string {
	return fmt.Sprintf("%s %x", entry, sha256.Sum256([]byte(source)))
}

// screening is a stream's state as a Screened.
type screening struct {
	screen   Screen
	admitted map[entries]bool // for good
	planning bool             // First is under way
}

func (s *stream) SetScreen(screen Screen) {
	s.screen, s.admitted = screen, map[entries]bool{}
}

func (s *stream) First(jobs []Job) (Program, error) {
	s.planning = true
	defer func() { s.planning = false }()
	ops, err := s.opsOf(jobs[:min(len(jobs), lookahead)])
	if len(ops) == 0 {
		return Program{}, err
	}
	return Program{s.engine.idOf(ops[0].entries()), ops[0].jobs}, nil
}

func (s *stream) Carried() ([]uint32, error) {
	values := slices.Clone(s.carried.values)
	if values == nil {
		return nil, nil
	}
	err := s.queue.Download(unsafe.Pointer(&values[0]), s.fault, valuesRect(len(values)))
	return values, errors.Join(err, s.queue.Wait())
}

// entries is those of an op's entry points that tell its program from others.
type entries struct{ main, sum, store, settle device.Function }

func (o *op) entries() entries {
	f := entries{main: o.launch.Function}
	if o.sweep != nil {
		f.sum = o.sweep.sum.Function
	}
	if o.store != nil {
		f.store = o.store.Function
	}
	if len(o.settles) > 0 {
		f.settle = o.settles[0].Function
	}
	return f
}

func (e *engine) idOf(f entries) string {
	main, _ := e.ids.Load(f.main)
	sum, _ := e.ids.Load(f.sum)
	store, _ := e.ids.Load(f.store)
	settle, _ := e.ids.Load(f.settle)
	return fmt.Sprintln(main, sum, store, settle)
}

// admit asks the screen about one launch of an op.
func (s *stream) admit(o *op) error {
	f := o.entries()
	if s.screen == nil || f.main == nil || s.admitted[f] {
		return nil
	}
	id := s.engine.idOf(f)
	forGood, err := s.screen(id)
	if s.admitted[f] = forGood; errors.Is(err, ErrUnchecked) {
		return &Unchecked{Program{id, o.jobs}}
	}
	return err
}

// screened returns a batch of some jobs itself if all of it may run. Otherwise it returns
// a batch, not to be kept, of what may run, and why the job after that may not.
func (s *stream) screened(b *batch, jobs []Job) (*batch, error) {
	for i := range b.ops {
		if err := s.admit(&b.ops[i]); err != nil {
			ops, err := s.screenFrom(b.ops, i, err, jobs)
			return &batch{ops: ops}, err
		}
	}
	return b, nil
}

// screenFrom goes on from the first op that the screen has held back, with the reason.
func (s *stream) screenFrom(all []op, first int, err error, jobs []Job) (ops []op, _ error) {
	for i, o := range all {
		own := jobs[:o.jobs]
		jobs = jobs[o.jobs:]
		if i > first {
			err = s.admit(&o)
		}
		if i < first || err == nil {
			ops = append(ops, o)
			continue
		}
		if o.jobs == 1 || errors.Is(err, ErrUnchecked) {
			return ops, err
		}
		for n := range own {
			alone, err := s.singleOp(&own[n])
			if err == nil {
				err = s.storeResults(&alone, &own[n])
			}
			if err == nil {
				err = s.admit(&alone)
			}
			if err != nil {
				return ops, err
			}
			ops = append(ops, alone)
		}
	}
	return ops, nil
}
