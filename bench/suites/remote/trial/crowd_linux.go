package main

import (
	"context"
	"syscall"

	"github.com/troika/troika/schedule"
	"github.com/troika/troika/schedule/remote"
)

// slowest is the tasks a second of the slowest machine that sleeps.
const slowest = 1e4

// crowd has many sleeping machines, each with its own connection, run one job.
// Only the time asleep over tasks that counted is taken as busy.
func crowd(ctx context.Context) (figures, error) {
	s := schedule.New(schedule.Options{})
	defer s.Close(ctx)
	coordinator, err := remote.Listen(ctx, s, remote.Options{})
	if err != nil {
		return nil, err
	}
	defer coordinator.Close()
	p, err := startMachines(syscall.SysProcAttr{}, "crowd", *machines, slowest)
	if err != nil {
		return nil, err
	}
	defer p.kill()
	p.join(coordinator.URL())
	if err := awaitWorkers(ctx, s, *machines); err != nil {
		return nil, err
	}

	capacity := 0.0
	for i := range *machines {
		capacity += slowest * mixed(i)
	}
	before := cpuSeconds()
	o, err := runJob(ctx, s, uint64(capacity*length.Seconds()))
	if err != nil {
		return nil, err
	}
	return figures{
		"busy":  100 * length.Seconds() / o.seconds,
		"cores": (cpuSeconds() - before) / o.seconds,
		"chunk": 1e3 * o.medianChunk() / (slowest * mixedMedian),
	}, nil
}

func cpuSeconds() float64 {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only for other arguments
	return float64(usage.Utime.Nano()+usage.Stime.Nano()) / 1e9
}
