package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"sort"
	"text/tabwriter"

	"github.com/troika/troika/internal/runtime/sched/gantt"
	"github.com/troika/troika/internal/runtime/sched/replay"
	"github.com/troika/troika/internal/runtime/sched/swf"
)

func runSchedule(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	flags := flag.NewFlagSet("schedule", flag.ContinueOnError)
	flags.SetOutput(stderr)
	flags.Usage = func() {
		fmt.Fprint(stderr, "Usage: troika schedule [flags] LOG.swf\n\n"+
			"Replays a Standard Workload Format log, plain or gzipped, through the planner and three rivals.\n\n")
		flags.PrintDefaults()
	}
	var machine replay.Machine
	flags.IntVar(&machine.Workers, "workers", 16, "number of workers, with speeds in the ratios 8, 4, 2 and 1")
	flags.Float64Var(&machine.Load, "load", 1, "the log's work as a part of what the workers can do while it lasts")
	flags.Float64Var(&machine.Processors, "processors", 0, "the workers' summed speed in the log's processors, in place of -load")
	flags.Float64Var(&machine.Quantum, "chunk", 0, "`seconds` in a chunk (default: fitted to the log)")
	limit := flags.Int("jobs", 0, "replay only the first `n` jobs")
	seed := flags.Uint64("seed", 1, "seed for priorities and deadlines")
	chart := flags.String("gantt", "schedule.svg", "draw the Gantt chart in this .svg, .png or .pdf `file`; \"\" for none")

	var paths []string
	for { // flags may follow the log's name
		if err := flags.Parse(args); err != nil {
			return err
		}
		if flags.NArg() == 0 {
			break
		}
		paths, args = append(paths, flags.Arg(0)), flags.Args()[1:]
	}
	switch {
	case len(paths) != 1:
		return errors.New("name one log: troika schedule [flags] LOG.swf")
	case *limit < 0:
		return errors.New("-jobs must not be negative")
	case *chart != "":
		if err := gantt.Check(*chart); err != nil {
			return err
		}
	}

	log, err := swf.ReadFile(paths[0])
	if err != nil {
		return err
	}
	jobs := log.Jobs
	if *limit > 0 {
		jobs = jobs[:min(*limit, len(jobs))]
	}
	workload, err := replay.FromLog(jobs, machine, *seed)
	if err != nil {
		return err
	}
	fmt.Fprintf(stdout, "%d jobs on %d workers worth %.4g processors, in chunks of %.3g s; seed %d\n",
		len(jobs), machine.Workers, workload.Processors(), workload.Quantum, *seed)
	if log.Skipped() > 0 {
		fmt.Fprintf(stdout, "Skipped %d rows: %d with no run time, %d with no processors, %d with no submit time\n",
			log.Skipped(), log.NoRun, log.NoProcessors, log.NoSubmit)
	}

	results, err := replay.RunAll(ctx, workload)
	if err != nil {
		return err
	}
	if err := printReplays(stdout, workload, results); err != nil || *chart == "" {
		return err
	}
	if err := gantt.Save(*chart, results); err != nil {
		return fmt.Errorf("drawing the chart: %w", err)
	}
	_, err = fmt.Fprintln(stdout, "Gantt chart:", *chart)
	return err
}

func printReplays(w io.Writer, workload *replay.Workload, results []*replay.Result) error {
	bound, err := workload.LowerBound()
	if err != nil {
		return err
	}
	unit, name := gantt.Unit(bound)
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "\nPolicy\tMakespan (%[1]s)\tOver bound\tSummed response (%[1]s)\tLate jobs\tLate × priority\n", name)
	for _, r := range results {
		late, weight := r.Missed()
		fmt.Fprintf(table, "%s\t%.2f\t%.1f%%\t%.1f\t%d\t%d\n",
			r.Policy, r.Makespan()/unit, 100*max(r.Makespan()/bound-1, 0), r.Response()/unit, late, weight)
	}
	errs := results[0].PredictionErrors()
	fmt.Fprintf(table, "\nFinishes predicted on arrival: median error %.1f%% of the response time, %d of %d within 10%%\n",
		100*errs[len(errs)/2], sort.SearchFloat64s(errs, 0.1), len(errs))
	return table.Flush()
}
