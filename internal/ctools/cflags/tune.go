package cflags

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/troika/troika/internal/ctools/unity"
	"github.com/troika/troika/internal/io/store"
)

// ErrUnrepeatable is wrapped by the error for a program that gives no fixed output to check candidates against.
var ErrUnrepeatable = errors.New("the output differs between two runs of the -O2 build")

// A Clock is the kind of time to minimise.
type Clock string

// The clocks. CPU time is little affected by other work on the machine.
const (
	Auto Clock = "" // Wall if the program uses threads, and otherwise CPU
	CPU  Clock = "cpu"
	Wall Clock = "wall"
)

// Options describe a search. Sources, Run and Budget are required.
type Options struct {
	Sources []unity.Source // the first also gives the flags for linking
	Run     []string       // the command to time, where {} stands for the program
	Stdin   string         // a file for its standard input
	Check   []string       // files that it writes, which are removed before each run and compared after
	Ignore  *regexp.Regexp // text in a line of output that may vary

	Budget  int // evaluations, the reduction included
	Seed    uint64
	Jobs    int           // compilers to run at once; 0 means GOMAXPROCS
	Timeout time.Duration // for a run of the -O2 build; 0 means ten minutes
	Clock   Clock

	FastMath, Portable, NoUnity, NoProfile bool
	Fresh                                  bool // ignore a stored search

	Progress func(Progress) // called at the start and after each evaluation
	Warn     func(string)
}

// Progress is the state of a search.
type Progress struct {
	Evaluations int
	Repeats     int           // evaluations that gave a binary already timed
	Faults      map[Fault]int // evaluations that failed
	Speedup     float64       // of the champion over -O2; hopeful until it is timed again
}

func (o Options) threaded() bool {
	flags := slices.Concat(o.Sources[0].Flags.Code, o.Sources[0].Flags.Link)
	return containsAny(strings.Join(flags, " "), []string{"pthread", "openmp"})
}

// prepare checks the options and fills in the defaults.
func (o *Options) prepare() error {
	if err := unity.CheckSources(o.Sources); err != nil {
		return err
	}
	switch {
	case o.Budget < 1:
		return fmt.Errorf("the budget is %d, so nothing can be evaluated: give at least 1", o.Budget)
	case o.Jobs < 0 || o.Timeout < 0:
		return errors.New("the number of jobs and the timeout cannot be negative")
	case !slices.Contains([]Clock{Auto, CPU, Wall}, o.Clock):
		return fmt.Errorf("there is no clock %q: choose %s or %s", o.Clock, CPU, Wall)
	case !strings.Contains(strings.Join(o.Run, " "), "{}"):
		return errors.New("the command to run has no {}: put {} where the built program goes, as in '{} input.txt'")
	}
	o.Jobs, o.Timeout = cmp.Or(o.Jobs, runtime.GOMAXPROCS(0)), cmp.Or(o.Timeout, 10*time.Minute)
	if o.Progress == nil {
		o.Progress = func(Progress) {}
	}
	if o.Warn == nil {
		o.Warn = func(string) {}
	}
	o.Sources = slices.Clone(o.Sources)
	for i := range o.Sources {
		o.Sources[i].Flags = WithoutLevel(o.Sources[i].Flags)
	}
	return nil
}

// WithoutLevel drops the -O flags, since the level is the search's to choose.
func WithoutLevel(f unity.Flags) unity.Flags {
	return unity.SortFlags(slices.DeleteFunc(slices.Concat(f.Compile, f.Link), func(flag string) bool { return strings.HasPrefix(flag, "-O") }))
}

// Tune searches, resuming a stored search of the same program, input, compiler and CPU.
func Tune(ctx context.Context, o Options) (*Result, error) {
	if err := o.prepare(); err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "troika-flags-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	if dir, err = filepath.Abs(dir); err != nil {
		return nil, err
	}
	defer func() {
		for _, path := range o.Check {
			_ = os.Remove(path) // it holds some candidate's output, if it exists
		}
	}()
	l, err := openLab(ctx, o, dir)
	if err != nil {
		return nil, err
	}
	var fixed []string
	for _, s := range o.Sources {
		fixed = append(fixed, s.Flags.Code...)
	}
	s := &search{bench: l, seed: o.Seed}
	if s.knobs, err = l.builder.knobs(ctx, o, fixed); err != nil {
		return nil, err
	}
	key, err := l.key(ctx, s.knobs)
	if err != nil {
		return nil, err
	}
	if data, ok := store.Get(storeKind, key); o.Fresh || !ok || json.Unmarshal(data, &s.history) != nil {
		s.history = history{Trials: []trial{{Config: config{}, Digest: l.baseline.digest, Ratio: 1, Score: 1}}}
	}
	resumed, warned := s.evaluations(), false
	s.notify = func() {
		data, err := json.Marshal(s.history)
		if err == nil {
			err = store.Put(storeKind, data, key)
		}
		if err != nil && !warned {
			warned = true
			o.Warn(fmt.Sprintf("The search cannot be stored, so it will not resume if interrupted: %v", err))
		}
		o.Progress(s.progress())
	}
	o.Progress(s.progress())

	winner, minimal, err := s.run(ctx, o.Budget)
	if err != nil {
		return nil, err
	}
	result := &Result{Progress: s.progress(), Resumed: resumed, Minimal: minimal, Clock: l.runner.Clock}
	return result, l.conclude(ctx, result, winner, rival(s.knobs))
}

const storeKind = "cflags-1"

func (s *search) progress() Progress {
	p := Progress{Evaluations: s.evaluations(), Speedup: 1 / s.best().Score, Faults: map[Fault]int{}}
	for _, t := range s.Trials {
		if t.Fault != "" {
			p.Faults[t.Fault]++
		} else if t.Repeat {
			p.Repeats++
		}
	}
	return p
}
