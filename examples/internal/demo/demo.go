// Package demo is what the examples share: their flags, progress bar, handling
// of Ctrl-C, checkpoints, picture and closing summary.
package demo

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/troika/troika/cluster"
	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/monitor"
)

// UntilDone as a number of steps leaves it to the solver when to stop.
const UntilDone = -1

// Defaults are an example's values for -n and -steps. N is 0 if it depends on
// other flags.
type Defaults struct {
	N, Steps int
	Counts   string // what -n counts, if not grid points along a side
	Resumes  bool   // it calls Keep, and so takes -checkpoint
}

// Run is one run of an example.
type Run struct {
	Runtime  *hybrid.Runtime
	N, Steps int // from the flags

	png         string
	cells, done int // cells in a step, and steps that ran
	elapsed     time.Duration
	interrupted bool
	unread      error // from Elements

	checkpoint            string
	every, resumed, saved int // steps
	save                  func() error
}

// Exit statuses, as shells and package flag use them.
const (
	exitFailed      = 1
	exitUsage       = 2
	exitInterrupted = 130
)

// minN gives every example's grid an inside.
const minN = 3

// Main parses the flags, opens the devices and calls solve, whose context is
// cancelled by Ctrl-C. It exits if solve fails or is interrupted.
func Main(defaults Defaults, solve func(ctx context.Context, run *Run) error) {
	n := Count(flag.CommandLine, "n", defaults.N, minN, "the `number` of "+cmp.Or(defaults.Counts, "grid points along a side"))
	steps := Count(flag.CommandLine, "steps", defaults.Steps, 0, "run exactly this `number` of steps")
	png := Output(flag.CommandLine, "png", "draw the result in this `file`")
	checkpoint, every := new(string), new(int)
	if defaults.Resumes {
		flag.StringVar(checkpoint, "checkpoint", "", "save progress in this `directory`, and resume from it")
		every = Count(flag.CommandLine, "every", 1000, 1, "with -checkpoint, save after this `number` of steps")
	}
	address := flag.String("monitor", "", "serve a live page at this `address`, such as localhost:8080")
	flag.Parse()
	if flag.NArg() > 0 {
		exit(exitUsage, fmt.Errorf("unexpected argument %q; -h lists the flags", flag.Arg(0)))
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // so that a second Ctrl-C ends the program at once
	rt, err := cluster.Open()
	if err != nil {
		exit(exitFailed, err)
	}
	if rt.Rank() > 0 { // rank 0 speaks for all
		os.Stdout = nil
	}
	if *address != "" {
		if err := rt.Agree("-monitor", watch(ctx, rt, *address)); err != nil {
			exit(exitFailed, errors.Join(err, rt.Close()))
		}
	}
	run := &Run{Runtime: rt, N: *n, Steps: *steps, png: *png, checkpoint: *checkpoint, every: *every}
	// Loops need no such wait, but a short run could end before a GPU's driver had loaded.
	if err = rt.Agree("the start", rt.WaitDevices(ctx)); err == nil {
		err = solve(ctx, run)
	}
	switch err := errors.Join(err, run.unread, rt.Close()); {
	case errors.Is(err, context.Canceled):
		exit(exitInterrupted, errors.New("interrupted before the first step"))
	case err != nil:
		exit(exitFailed, err)
	case run.interrupted:
		exit(exitInterrupted, fmt.Errorf("interrupted after %d steps", run.done))
	}
}

// watch serves the monitor of rank 0 alone, since ranks may share a host's ports.
func watch(ctx context.Context, rt *hybrid.Runtime, address string) error {
	if rt.Rank() > 0 {
		return nil
	}
	url, err := monitor.Serve(ctx, rt, address)
	if err == nil {
		fmt.Fprintln(os.Stderr, "monitor", url)
	}
	return err
}

func exit(status int, err error) {
	fmt.Fprintf(os.Stderr, "%s: %v\n", filepath.Base(os.Args[0]), err)
	os.Exit(status)
}
