package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"math"
	"runtime/debug"
	"slices"
	"time"

	"github.com/troika/troika/bench/workload"
	"github.com/troika/troika/hybrid"
)

var errBits = errors.New("its bits differ from the CPU's")

// effort is how long a row lets the runtime tune, and then for how long it is timed, if at all.
type effort struct{ tuning, timing time.Duration }

// samples is about how many runs the time of a row is cut into.
const samples = 4

type digest uint64

var digestSeed = maphash.MakeSeed()

// trial is one workload on the devices of one row.
type trial struct {
	*workload.Instance
	ctx       context.Context
	problem   problem
	reference map[problem]digest
	onCPU     bool
}

// measure compares the bits of the first run and of the last, which is tuned. If the row is not
// timed, it compares those of every run.
func (c *checker) measure(ctx context.Context, w workload.Workload, row *Row, e effort) (err error) {
	defer debug.FreeOSMemory() // or the next row would be timed beside this one's collection
	rt, err := hybrid.Open(hybrid.WithDevices(row.Device))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, rt.Close()) }()
	t := trial{ctx: ctx, problem: problem{w.Name, row.N}, reference: c.reference, onCPU: row.Device == cpu}
	if t.Instance, err = w.New(ctx, rt, row.N); err != nil {
		return err
	}
	if err := t.compareBits(); err != nil {
		return err
	}
	if e.timing == 0 {
		for start := time.Now(); err == nil && time.Since(start) < e.tuning; {
			err = t.compareBits()
		}
	} else if err = c.time(t, w, row, e); err == nil {
		err = t.compareBits()
	}
	if err == nil && !t.onCPU && !slices.ContainsFunc(rt.Report().Devices, func(d hybrid.DeviceReport) bool { return d.Uploaded+d.Downloaded > 0 }) {
		return errors.New("no data went to the device or came from it")
	}
	return err
}

func (t trial) compareBits() error {
	if err := t.Reset(t.ctx); err != nil {
		return err
	}
	if err := t.Advance(t.ctx, t.CheckSteps); err != nil {
		return err
	}
	result, err := t.Result()
	if err != nil {
		return err
	}
	got := digest(maphash.Bytes(digestSeed, result))
	want, known := t.reference[t.problem]
	switch {
	case !known && t.onCPU:
		t.reference[t.problem] = got
	case !known:
		return errors.New("the CPU gave no result to compare with")
	case got != want:
		return errBits
	}
	return nil
}

// time fills in the speed of the median run, and the joules.
func (c *checker) time(t trial, w workload.Workload, row *Row, e effort) error {
	steps := 1
	for start := time.Now(); ; {
		took, err := t.run(steps, func(f func()) { f() })
		if err != nil {
			return err
		}
		const mostGrowth = 8
		fit := int(float64(steps) * min(float64(e.timing/samples)/float64(took), mostGrowth))
		fit = min(max(fit, 1), cmp.Or(t.MaxSteps, math.MaxInt))
		settled := fit < 2*steps
		if steps = fit; settled && time.Since(start) >= e.tuning {
			break
		}
	}

	region := row.name()
	var times []time.Duration
	for start := time.Now(); len(times) == 0 || time.Since(start) < e.timing; {
		took, err := t.run(steps, c.monitor.Region(region).Do)
		if err != nil {
			return err
		}
		times = append(times, took)
	}
	slices.Sort(times)
	row.StepSeconds = times[len(times)/2].Seconds() / float64(steps)
	row.Speed, row.Unit = t.Work/row.StepSeconds, w.Unit
	if copies := c.report.device(row.Device).CopyGBps; copies > 0 {
		row.OfCopy = t.Bytes / row.StepSeconds / (copies * 1e9)
	}
	spent := c.monitor.Report().Region(region)
	if row.NoJoules = spent.Reason; spent.Joules != nil {
		row.StepJoules = new(*spent.Joules / float64(steps*len(times)))
	}
	return nil
}

// run times so many steps from the start, which it takes within a call of around.
func (t trial) run(steps int, around func(func())) (took time.Duration, err error) {
	if err := t.Reset(t.ctx); err != nil {
		return 0, fmt.Errorf("starting again: %w", err)
	}
	around(func() {
		start := time.Now()
		err = t.Advance(t.ctx, steps)
		took = max(time.Since(start), 1)
	})
	return took, err
}
