package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/troika/troika/bench/check"
	"github.com/troika/troika/bench/workload"
	"github.com/troika/troika/internal/io/atomicfile"
)

// stopWithin is how long a check has to end once it is told to. A driver that hangs never does.
const stopWithin = 3 * time.Second

func runCheck(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	flags := flag.NewFlagSet("troika check", flag.ContinueOnError)
	flags.SetOutput(stderr)
	opt := check.Options{Workloads: workload.All}
	flags.StringVar(&opt.Devices, "device", "", "check these `devices`, such as cuda or opencl:1, and fail without them (default: those that a program would use)")
	flags.BoolVar(&opt.BitsOnly, "bits", false, "only compare bits, at small sizes")
	flags.BoolVar(&opt.Quick, "quick", false, "use small sizes and short times")
	flags.Func("run", "run only the work whose name matches this `regexp`", func(pattern string) (err error) {
		opt.Workloads, err = matchingWork(pattern)
		return err
	})
	path := flags.String("json", "troika-check.json", "keep the report in this `file`, or with \"\" in none")
	deadline := flags.Duration("deadline", 10*time.Minute, "stop after this `time`, and report what is done")
	if err := flags.Parse(args); err != nil {
		return err
	}
	switch {
	case flags.NArg() > 0:
		return fmt.Errorf("unexpected argument %q; name devices with -device", flags.Arg(0))
	case *deadline <= 0:
		return errors.New("-deadline must be positive")
	}
	ctx, cancel := context.WithTimeoutCause(ctx, *deadline, fmt.Errorf("the deadline of %v passed", *deadline))
	defer cancel()

	// The file is written before each row, so it survives a driver's crash.
	report, err := followCheck(ctx, opt, func(sofar check.Report, next string) error {
		fmt.Fprintln(stderr, next)
		return saveReport(*path, sofar)
	})
	if len(report.Devices) > 0 {
		err = errors.Join(err, report.WritePage(stdout))
	}
	if n := len(report.Problems()); n > 0 {
		err = errors.Join(err, fmt.Errorf("%d of the checks failed", n))
	}
	if saveErr := saveReport(*path, report); !errors.Is(err, errNotSaved) {
		err = errors.Join(err, saveErr)
	}
	return err
}

func matchingWork(pattern string) ([]workload.Workload, error) {
	match, err := regexp.Compile(pattern)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, w := range workload.All {
		names = append(names, w.Name)
	}
	if !slices.ContainsFunc(names, match.MatchString) {
		return nil, errors.New("it matches none of " + strings.Join(names, ", "))
	}
	return slices.DeleteFunc(slices.Clone(workload.All), func(w workload.Workload) bool { return !match.MatchString(w.Name) }), nil
}

// followCheck runs a check on a goroutine of its own, so that it can return the
// report so far if a driver hangs. An error from progress stops the check.
func followCheck(ctx context.Context, opt check.Options, progress func(sofar check.Report, next string) error) (check.Report, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var (
		mu        sync.Mutex
		report    check.Report
		abandoned bool
	)
	opt.Progress = func(sofar check.Report, next string) {
		mu.Lock()
		defer mu.Unlock()
		if abandoned {
			return
		}
		report = sofar
		if err := progress(sofar, next); err != nil {
			stop(err)
		}
	}
	var final check.Report
	ended := make(chan error, 1)
	go func() {
		var err error
		final, err = check.Run(ctx, opt)
		ended <- err
	}()
	select {
	case err := <-ended:
		return final, err
	case <-ctx.Done():
	}
	select {
	case err := <-ended:
		return final, err
	case <-time.After(stopWithin):
	}
	mu.Lock()
	defer mu.Unlock()
	abandoned = true
	report.Stopped = fmt.Sprintf("%v; %s", context.Cause(ctx), report.Stopped)
	return report, context.Cause(ctx)
}

var errNotSaved = errors.New("cannot keep the report; name another file with -json")

func saveReport(path string, report check.Report) error {
	if path == "" {
		return nil
	}
	data, err := json.MarshalIndent(report, "", "  ")
	if err == nil {
		err = atomicfile.WriteFile(path, append(data, '\n'), atomicfile.Options{Perm: 0o666})
	}
	if err != nil {
		return fmt.Errorf("%w: %w", errNotSaved, err)
	}
	return nil
}
