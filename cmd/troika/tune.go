package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/troika/troika/internal/runtime/tune/replay"
	"github.com/troika/troika/optimize"
)

func runTune(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	flags := flag.NewFlagSet("tune", flag.ContinueOnError)
	flags.SetOutput(stderr)
	flags.Usage = func() {
		fmt.Fprint(stderr, "Usage: troika tune -replay SPACE.csv [flags]\n\n"+
			"Searches a recorded space. The file has a column for each parameter and then time_ms,\n"+
			"which is empty where a configuration fails. Combinations without a row are illegal.\n"+
			"A cache file of Kernel Tuner's is read as it is.\n\n")
		flags.PrintDefaults()
	}
	path := flags.String("replay", "", "the recorded space: a CSV or Kernel Tuner cache `file`, plain or gzipped")
	budget := flags.Int("budget", 100, "evaluate at most this many `rows`")
	seed := flags.Int64("seed", 1, "seed of the search")
	strategy := flags.String("strategy", string(optimize.Auto), fmt.Sprintf("one of %v", optimize.Strategies()))
	tracePath := flags.String("trace", "", "list the evaluated data rows, counted from 1, in this `file`")
	if err := flags.Parse(args); err != nil {
		return err
	}
	switch {
	case flags.NArg() > 0:
		return fmt.Errorf("unexpected argument %q: name the space with -replay", flags.Arg(0))
	case *path == "":
		return errors.New("name a recorded space: troika tune -replay SPACE.csv")
	case *budget < 1:
		return fmt.Errorf("-budget is %d, so nothing can be evaluated: give at least 1", *budget)
	case sameFile(*path, *tracePath):
		return errors.New("-trace would overwrite the recorded space: name another file")
	}

	table, err := replay.Open(*path)
	if err != nil {
		return err
	}
	if len(table.Ignored) > 0 {
		fmt.Fprintf(stderr, "Ignoring the columns %q: put them before time_ms if they are parameters.\n", table.Ignored)
	}
	trace, err := table.Search(ctx, *budget, optimize.Options{Strategy: optimize.Strategy(*strategy), Seed: uint64(*seed)})
	if len(trace) == 0 {
		return err
	}
	err = errors.Join(err, reportReplay(stdout, table, trace))
	if *tracePath != "" {
		var text []byte
		for _, row := range trace {
			text = fmt.Appendln(text, row+1)
		}
		err = errors.Join(err, os.WriteFile(*tracePath, text, 0o666))
	}
	return err
}

func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}

func reportReplay(w io.Writer, table *replay.Table, trace []int) error {
	best := table.Fastest(trace)
	if best < 0 {
		return fmt.Errorf("%w (%d of %d rows evaluated, and none has a time)", optimize.ErrAllFailed, len(trace), table.Len())
	}
	failed := 0
	for _, row := range trace {
		if math.IsNaN(table.Time(row)) {
			failed++
		}
	}
	values := make([]string, len(table.Names))
	for i, name := range table.Names {
		values[i] = name + "=" + table.Value(best, i)
	}
	_, err := fmt.Fprintf(w, "Evaluated %d of %d rows; %d failed.\nBest: %v ms at row %d, evaluation %d\n  %s\nScore: %.4f (the space's lowest time over this)\n",
		len(trace), table.Len(), failed, table.Time(best), best+1, slices.Index(trace, best)+1, strings.Join(values, " "), table.Score(trace))
	return err
}
