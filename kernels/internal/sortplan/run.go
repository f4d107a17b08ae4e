package sortplan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/troika/troika/device"
	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/runtime/direct"
	"github.com/troika/troika/internal/runtime/engine"
	"github.com/troika/troika/kernels/internal/sortgpu"
	"github.com/troika/troika/kernels/internal/sortkey"
)

// Guesses that stand until a method has been timed, in seconds.
const (
	perByteMoved = 1e-10
	perDeviceUse = 1e-4
	nano         = 1e-9
)

// task is a sort, a grouping, a filter or a batch of searches. In its methods a nil Device is the CPU.
type task interface {
	items() int
	class() class
	// variants returns those worth choosing among on a site.
	variants(d *direct.Device) []Variant
	// guess returns the seconds that a variant computes for.
	guess(c class, d *direct.Device, v Variant) float64
	// moved returns the bytes that must be copied for a site to do the work.
	moved(d *direct.Device) int
	// has reports whether a site has the main input.
	has(d *direct.Device) bool
	// program returns the kernels of a variant, or why no accelerator can run it.
	program(v Variant) (sortgpu.Program, error)
	// dividing returns the seconds that divide takes, or infinity if it cannot be called.
	dividing() float64
	// divide cuts the task into independent ones, of about the given shares.
	divide(rt *direct.Runtime, shares []float64) ([]task, error)
	onHost(ctx context.Context, rt *direct.Runtime, v Variant) error
	onDevice(ctx context.Context, rt *direct.Runtime, k kernels, v Variant) error
	// sample returns a task like this one on n items of random data, the same at each call.
	sample(n int) task
	// differs describes the first difference from another sample, once both have run.
	differs(want task) error
}

// undivided is part of a task that runs whole on one site.
type undivided struct{}

func (undivided) dividing() float64 { return math.Inf(1) }

func (undivided) divide(*direct.Runtime, []float64) ([]task, error) {
	return nil, errors.ErrUnsupported
}

// kernels is a program that has been compiled for a device.
type kernels struct {
	on        *direct.Device
	program   sortgpu.Program
	functions map[string]device.Function
}

func newRun[W sortkey.Word](k kernels, t *direct.Turn, c sortkey.Code[W]) *sortgpu.Run[W] {
	return &sortgpu.Run[W]{Turn: t, Units: max(k.on.Info.Units, 1), Program: k.program, Functions: k.functions, Code: c}
}

// call is one task on its way through a runtime.
type call struct {
	ctx   context.Context
	rt    *direct.Runtime
	sites direct.Sites
	task  task
	class class
	wait  bool // for compiles
}

// run does a task with a variant, or with the best.
func run(ctx context.Context, rt *direct.Runtime, t task, named Variant) error {
	c := &call{ctx: ctx, rt: rt, sites: rt.Sites(), task: t, class: t.class()}
	c.class.named, c.class.sites, c.wait = named, len(c.sites.Devices), c.sites.Strict || c.sites.Devices[0] != nil
	c.class.cores = rt.Cores()
	var options []option
	for site, d := range c.sites.Devices {
		if t.has(d) {
			c.class.held |= 1 << site
		}
		variants := []Variant{named}
		if named == Auto {
			variants = t.variants(d)
		}
		for _, v := range variants {
			o := option{method{siteName(d), v}, site, t.guess(c.class, d, v) + perByteMoved*float64(t.moved(d))}
			if d != nil {
				o.guess += perDeviceUse
			}
			options = append(options, o)
		}
	}
	if c.sites.Shares != nil {
		return c.pinned(options)
	}
	return c.tuned(options)
}

// runUnlessSmall is run, but leaves to the host a task that is empty, or small and there already.
func runUnlessSmall(ctx context.Context, rt *direct.Runtime, t task) error {
	switch mayStay, err := rt.Check(); {
	case err != nil:
		return err
	case t.items() == 0 || mayStay && t.items() < Small && t.has(nil):
		return t.onHost(ctx, rt, Auto)
	}
	return run(ctx, rt, t, Auto)
}

func siteName(d *direct.Device) string {
	if d == nil {
		return string(device.CPU)
	}
	return d.Info.ID()
}

// pinned follows the user's shares. What cannot be divided goes to the largest.
func (c *call) pinned(options []option) error {
	parts := bestBySite(options, func(o option) float64 { return o.guess })
	for i := range parts {
		parts[i].share = c.sites.Shares[i]
	}
	if math.IsInf(c.task.dividing(), 0) {
		parts = []part{slices.MaxFunc(parts, func(a, b part) int { return cmp.Compare(a.share, b.share) })}
	}
	return c.runParts(parts)
}

var errCompiling = errors.New("still compiling")

// tuned runs the method that the class chooses, and while that is not ready or
// fails, the best of the other options.
func (c *call) tuned(options []option) error {
	items, dividing := c.task.items(), c.task.dividing()
	all := engine.SectionOf[learners](c.rt.Engine(), "sorting")
	l, err := all.of(c.class, c.sites, options, dividing)
	if err != nil {
		return err
	}
	var failure error
	for chosen := l.choose(options, items, dividing); ; chosen = l.fallBack(options, items) {
		culprit, seconds, err := c.attempt(chosen.parts)
		switch {
		case err == nil:
			l.succeeded(chosen, seconds)
			return nil
		case errors.Is(err, errCompiling):
			l.abandoned(chosen)
		case c.ctx.Err() != nil || errors.Is(err, hybrid.ErrPoisoned) || errors.Is(err, hybrid.ErrClosed):
			l.abandoned(chosen)
			return err
		default:
			l.failed(chosen)
			failure = err
			c.rt.Log().Warn("method failed", "operation", c.class.op, "site", culprit.method.site, "variant", culprit.variant, "error", err)
		}
		// Another variant may need less memory, or other kernels.
		if options = slices.DeleteFunc(options, func(o option) bool { return o == culprit }); len(options) == 0 {
			return failure
		}
	}
}

// attempt runs the parts if all their kernels are ready, and returns the seconds
// that took, or else the option that is to blame.
func (c *call) attempt(parts []part) (culprit option, seconds float64, err error) {
	for _, p := range parts {
		if _, err := c.compile(p.option); err != nil {
			return p.option, 0, err
		}
	}
	began := time.Now()
	err = c.runParts(parts)
	if failed, ok := errors.AsType[*siteError](err); ok {
		return failed.option, 0, err
	}
	return parts[0].option, time.Since(began).Seconds(), err
}

// siteError is the failure of an option on an accelerator.
type siteError struct {
	option
	err error
}

func (e *siteError) Error() string {
	return fmt.Sprintf("%v: %s: %v", hybrid.ErrDevice, e.method.site, e.err)
}

func (e *siteError) Unwrap() []error { return []error{hybrid.ErrDevice, e.err} }

// blame names the site in an error that is the site's.
func (c *call) blame(o option, err error) error {
	if err == nil || c.ctx.Err() != nil && errors.Is(err, c.ctx.Err()) || errors.Is(err, hybrid.ErrPoisoned) || errors.Is(err, hybrid.ErrClosed) {
		return err
	}
	return &siteError{o, err}
}

// compile returns an option's kernels, once they are checked. The CPU needs none.
func (c *call) compile(o option) (k kernels, err error) {
	if k.on = c.sites.Devices[o.site]; k.on == nil {
		return k, nil
	}
	if k.program, err = c.task.program(o.variant); err == nil {
		k.program.Kind = k.on.Info.Kind
		k.functions, err = k.on.Program(c.ctx, k.program.Source(), k.program.Entries(), c.wait)
	}
	if err == nil && k.functions == nil {
		return k, errCompiling
	}
	if err == nil {
		err = c.verify(k, o.variant)
	}
	return k, c.blame(o, err)
}

func (c *call) runOn(o option, t task) error {
	if t.items() == 0 {
		return nil
	}
	switch k, err := c.compile(o); {
	case err != nil:
		return err
	case k.on == nil:
		return t.onHost(c.ctx, c.rt, o.variant)
	default:
		return c.blame(o, t.onDevice(c.ctx, c.rt, k, o.variant))
	}
}

// runParts runs the task, and notes the real share and time of each part of a split.
func (c *call) runParts(parts []part) error {
	if len(parts) == 1 {
		return c.runOn(parts[0].option, c.task)
	}
	shares := make([]float64, len(parts))
	for i, p := range parts {
		shares[i] = p.share
	}
	tasks, err := c.task.divide(c.rt, shares)
	if err != nil {
		return err
	}
	errs := make([]error, len(parts))
	var all sync.WaitGroup
	for i, p := range parts {
		all.Go(func() {
			began := time.Now()
			errs[i] = c.runOn(p.option, tasks[i])
			parts[i].share, parts[i].seconds = float64(tasks[i].items())/float64(c.task.items()), time.Since(began).Seconds()
		})
	}
	all.Wait()
	return errors.Join(errs...)
}

// firstShare returns the fraction of some shares that is the first's.
func firstShare(shares []float64) float64 {
	total := 0.0
	for _, share := range shares {
		total += share
	}
	return shares[0] / total
}
