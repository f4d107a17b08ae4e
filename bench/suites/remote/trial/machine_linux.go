package main

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"math"
	"os"
	"os/exec"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/troika/troika/schedule"
	"github.com/troika/troika/schedule/remote"
)

// sum is the right result of any chunk: that of its tasks' numbers.
func sum(r schedule.Range) uint64 { return r.Len() * (r.Lo + r.Hi - 1) / 2 }

// compute takes about a microsecond over each task.
func compute(_ context.Context, c schedule.Chunk) (any, error) {
	x := c.Lo | 1
	for range 1000 * c.Len() {
		x = x*6364136223846793005 + 2
	}
	return sum(c.Range) * (x & 1), nil // x stays odd
}

func sleeper(rate float64) func(context.Context, schedule.Chunk) (any, error) {
	return func(ctx context.Context, c schedule.Chunk) (any, error) {
		select {
		case <-time.After(time.Duration(float64(c.Len()) / rate * 1e9)):
			return sum(c.Range), nil
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// mixed spreads the speeds of numbered machines over a factor of eight.
func mixed(machine int) float64 { return math.Exp2(3 * math.Mod(float64(machine)*math.Phi, 1)) }

const mixedMedian = 2 * math.Sqrt2

// work has this process join as -machines machines, each with a connection and one worker.
// The URL comes on standard input, once the process's network is ready.
func work(ctx context.Context) (figures, error) {
	url, err := io.ReadAll(os.Stdin)
	if err != nil {
		return nil, err
	}
	all, ctx := errgroup.WithContext(ctx)
	for i := range *machines {
		run := compute
		if *rate > 0 {
			run = sleeper(*rate * mixed(i))
		}
		all.Go(func() error {
			return remote.Join(ctx, string(url), remote.Machine{
				Name: fmt.Sprint(*name, "-", i), Workers: []schedule.Worker{schedule.Func("w", run)}, Logger: slog.New(slog.DiscardHandler),
			})
		})
	}
	return nil, all.Wait()
}

// process is a copy of this program, which dies with it.
type process struct {
	*exec.Cmd
	stdin io.WriteCloser
}

func startProcess(attr syscall.SysProcAttr, args ...string) (p process, err error) {
	attr.Pdeathsig = syscall.SIGKILL
	p.Cmd = exec.Command("/proc/self/exe", args...)
	p.SysProcAttr, p.Stdout, p.Stderr = &attr, os.Stdout, os.Stderr
	if p.stdin, err = p.StdinPipe(); err != nil {
		return p, err
	}
	return p, p.Start()
}

func startMachines(attr syscall.SysProcAttr, name string, count int, rate float64) (process, error) {
	return startProcess(attr, "-trial=machine", "-name="+name, fmt.Sprint("-machines=", count), fmt.Sprint("-rate=", rate))
}

func (p process) join(url string) {
	_, _ = io.WriteString(p.stdin, url) // if it has died, its workers never come
	p.stdin.Close()
}

func (p process) kill() { _, _ = p.Process.Kill(), p.Wait() }
