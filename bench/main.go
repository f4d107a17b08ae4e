// Bench measures Troika against its targets and against hand-written peers.
// docs/bench.md gives the method.
//
//	go run ./bench
//	go run ./bench -run solvers/heat
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"regexp"

	"github.com/troika/troika/bench/internal/harness"
	"github.com/troika/troika/bench/suites/balance"
	"github.com/troika/troika/bench/suites/cluster"
	"github.com/troika/troika/bench/suites/ctools"
	"github.com/troika/troika/bench/suites/devices"
	"github.com/troika/troika/bench/suites/energy"
	"github.com/troika/troika/bench/suites/everyday"
	"github.com/troika/troika/bench/suites/functions"
	"github.com/troika/troika/bench/suites/halide"
	"github.com/troika/troika/bench/suites/lines"
	"github.com/troika/troika/bench/suites/monitor"
	"github.com/troika/troika/bench/suites/ordered"
	"github.com/troika/troika/bench/suites/overhead"
	"github.com/troika/troika/bench/suites/programs"
	"github.com/troika/troika/bench/suites/remote"
	"github.com/troika/troika/bench/suites/schedule"
	"github.com/troika/troika/bench/suites/solvers"
	"github.com/troika/troika/bench/suites/sorting"
	"github.com/troika/troika/bench/suites/spectral"
	"github.com/troika/troika/bench/suites/stencils"
	"github.com/troika/troika/bench/suites/streams"
	"github.com/troika/troika/bench/suites/sweep"
	"github.com/troika/troika/bench/suites/tasks"
	"github.com/troika/troika/bench/suites/tuning"
	"github.com/troika/troika/bench/suites/turnaround"
)

var suites = []harness.Suite{
	solvers.Suite,
	halide.Suite,
	stencils.Suite,
	streams.Suite,
	streams.Bins,
	lines.Suite,
	programs.Suite,
	spectral.Suite,
	ordered.Suite,
	everyday.Suite,
	functions.Suite,
	sorting.Suite,
	overhead.Suite,
	monitor.Suite,
	devices.Suite,
	balance.Suite,
	tasks.Suite,
	schedule.Suite,
	remote.Suite,
	cluster.Suite,
	tuning.Suite,
	ctools.Suite,
	turnaround.Suite,
	energy.Suite,
	sweep.Suite,
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	opt := harness.Options{Progress: os.Stderr}
	flag.Func("run", "run only the cases whose suite/case matches this `regexp`", func(s string) (err error) {
		opt.Match, err = regexp.Compile(s)
		return err
	})
	flag.BoolVar(&opt.Quick, "quick", false, "use small sizes and few rounds")
	flag.StringVar(&opt.Data, "data", "", "`directory` of recorded inputs, for the suites that replay them")
	jsonPath := flag.String("json", "", "write the report to this `file`")
	plotPath := flag.String("plot", "", "draw the main ratios in this .svg or .png `file`")
	list := flag.Bool("list", false, "list the cases")
	peers := flag.String("build-peers", "", "only build static peers in this `directory`, for a host with no compiler")
	child := flag.String("child", "", "internal: run the measurement of this `name` for a parent benchmark")
	flag.Parse()

	switch {
	case *child != "":
		return harness.RunChild(ctx, os.Stdout, suites, *child, flag.Args())
	case flag.NArg() > 0:
		return fmt.Errorf("unexpected argument %q; choose cases with -run", flag.Arg(0))
	case *peers != "":
		return harness.BuildPeers(ctx, *peers, suites)
	case *list:
		for _, suite := range suites {
			for _, c := range suite.Cases {
				fmt.Println(suite.Name + "/" + c.Name)
			}
		}
		return nil
	}

	report, err := harness.Run(ctx, suites, opt)
	if report == nil {
		return err
	}
	err = errors.Join(err, report.WriteTable(os.Stdout))
	if *jsonPath != "" {
		err = errors.Join(err, report.WriteJSON(*jsonPath))
	}
	if *plotPath != "" {
		err = errors.Join(err, report.WritePlot(*plotPath))
	}
	if n := report.Count(harness.Failed); n > 0 {
		err = errors.Join(err, fmt.Errorf("%d of the cases failed", n))
	}
	return err
}
