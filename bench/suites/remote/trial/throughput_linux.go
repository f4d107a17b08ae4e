package main

import (
	"context"
	"fmt"
	"net/url"
	"runtime"
	"syscall"
	"time"

	"github.com/troika/troika/internal/testsupport/netfault"
	"github.com/troika/troika/schedule"
	"github.com/troika/troika/schedule/remote"
)

// throughput has one computing worker for each core: in this process, in processes of their
// own, and in those behind 5 ms of delay each way. The three take turns at one job.
func throughput(ctx context.Context) (figures, error) {
	cores := runtime.GOMAXPROCS(0)
	names := []string{"local", "loopback", "delayed"}
	schedulers := map[string]*schedule.Scheduler{}
	for _, name := range names {
		s := schedule.New(schedule.Options{Chunk: 50 * time.Millisecond})
		defer s.Close(ctx)
		schedulers[name] = s
	}
	for i := range cores {
		if err := schedulers["local"].Add(schedule.Func(fmt.Sprint("local ", i), compute)); err != nil {
			return nil, err
		}
	}
	for name, delay := range map[string]time.Duration{"loopback": 0, "delayed": 5 * time.Millisecond} {
		coordinator, err := remote.Listen(ctx, schedulers[name], remote.Options{})
		if err != nil {
			return nil, err
		}
		defer coordinator.Close()
		address, err := url.Parse(coordinator.URL())
		if err != nil {
			return nil, err
		}
		if delay > 0 {
			relay, err := netfault.NewRelay(address.Host, delay)
			if err != nil {
				return nil, err
			}
			defer relay.Close()
			address.Host = relay.Address()
		}
		for i := range cores {
			p, err := startMachines(syscall.SysProcAttr{}, fmt.Sprint(name, i), 1, 0)
			if err != nil {
				return nil, err
			}
			defer p.kill()
			p.join(address.String())
		}
		if err := awaitWorkers(ctx, schedulers[name], cores); err != nil {
			return nil, err
		}
	}

	tasks := uint64(length.Seconds() * 1e6 * float64(cores))
	ratios, f := map[string][]float64{}, figures{}
	for round := range 1 + *rounds { // the first times the workers
		seconds := map[string]float64{}
		for turn := range names {
			name := names[(round+turn)%len(names)]
			o, err := runJob(ctx, schedulers[name], tasks)
			if err != nil {
				return nil, err
			}
			seconds[name], f[name+" chunk"] = o.seconds, 1e3*o.medianChunk()/float64(tasks)*o.seconds*float64(cores)
		}
		for _, name := range names[1:] {
			ratios[name] = append(ratios[name], seconds["local"]/seconds[name])
		}
	}
	for name, each := range ratios {
		f[name] = median(each[1:])
	}
	return f, nil
}
