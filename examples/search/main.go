// Search looks for byte patterns in a folder, as concurrent jobs with progress.
//
//	go run ./examples/search -e needle -f words.txt FOLDER
//
// Each -e pattern and each -f file of patterns is one job, and its output is
// that of grep -rFa, or with -o that of grep -rFabo. Jobs are printed in the
// order given, and files by name. The exit status is grep's: 0 if anything was
// found, 1 if not, and 2 after an error.
package main

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/monitor"
	"github.com/troika/troika/schedule"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	found, err := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	switch {
	case errors.Is(err, flag.ErrHelp):
	case err != nil:
		fmt.Fprintln(os.Stderr, "search:", err)
		os.Exit(2)
	case !found:
		os.Exit(1)
	}
}

// query is one job: some patterns, and what has been found of them.
type query struct {
	name     string
	matcher  *matcher
	priority int
	within   time.Duration
	parts    []findings
}

type config struct {
	root, monitor  string
	queries        []*query
	workers        int
	offsets, quiet bool
}

func parse(args []string, stderr io.Writer) (*config, error) {
	var c config
	flags := flag.NewFlagSet("search", flag.ContinueOnError)
	flags.SetOutput(stderr)
	flags.IntVar(&c.workers, "workers", runtime.GOMAXPROCS(0), "number of workers")
	flags.BoolVar(&c.offsets, "o", false, "print each match with its byte offset, not its line")
	flags.BoolVar(&c.quiet, "quiet", false, "show no progress")
	flags.StringVar(&c.monitor, "monitor", "", "serve a live page at this `address`, such as localhost:8080")
	priority := flags.Int("priority", 1, "priority of the jobs that follow")
	within := flags.Duration("deadline", 0, "time allowed to the jobs that follow")
	add := func(name, lines string) error {
		patterns := slices.DeleteFunc(strings.Split(lines, "\n"), func(p string) bool { return p == "" })
		if len(patterns) == 0 {
			return errors.New("no pattern: an empty one is not searched for")
		}
		c.queries = append(c.queries, &query{name: name, matcher: newMatcher(patterns), priority: *priority, within: *within})
		return nil
	}
	flags.Func("e", "a job that looks for this `pattern`", func(p string) error { return add(strconv.Quote(p), p) })
	flags.Func("f", "a job that looks for every line of this `file`", func(path string) error {
		data, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		lines := string(data)
		if strings.Contains(lines, "\r\n") || strings.HasPrefix(lines, "\ufeff") {
			fmt.Fprintf(stderr, "search: %s has CRLF line ends or a byte-order mark; as with grep, those bytes are part of its patterns\n", path)
		}
		return add(path, lines)
	})
	if err := flags.Parse(args); err != nil {
		return nil, err
	}
	if flags.NArg() != 1 || len(c.queries) == 0 {
		return nil, errors.New("usage: search [flags] {-e PATTERN | -f FILE}... FOLDER")
	}
	if c.workers < 1 || c.workers > 1024 {
		return nil, errors.New("-workers must be from 1 to 1024")
	}
	c.root = flags.Arg(0)
	return &c, nil
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) (found bool, err error) {
	c, err := parse(args, stderr)
	if err != nil {
		return false, err
	}
	folder, problems := list(c.root)

	s := schedule.New(schedule.Options{})
	defer s.Close(ctx)
	if c.monitor != "" {
		rt, err := hybrid.Open(hybrid.WithDevices("cpu"))
		if err != nil {
			return false, err
		}
		defer rt.Close()
		s.ReportTo(rt)
		url, err := monitor.Serve(ctx, rt, c.monitor)
		if err != nil {
			return false, err
		}
		fmt.Fprintln(stderr, "monitor", url)
	}
	for i := range c.workers {
		if err := s.Add(&scanner{name: fmt.Sprint("search thread ", i), folder: folder, everyMatch: c.offsets}); err != nil {
			return false, err
		}
	}
	jobs := make([]schedule.Job, len(c.queries))
	for i, q := range c.queries {
		jobs[i] = schedule.Job{
			Name: q.name, Kind: q.matcher.kind(), Tasks: folder.blocks, Priority: q.priority, Input: q.matcher,
			Commit: func(_ schedule.Range, result any) error {
				q.parts = append(q.parts, result.([]findings)...)
				return nil
			},
		}
		if q.within != 0 {
			jobs[i].Deadline = time.Now().Add(q.within)
		}
	}
	tickets, err := s.SubmitAll(ctx, jobs...)
	if err != nil {
		return false, err
	}
	if !c.quiet {
		showProgress(stderr, tickets)
	}

	out := bufio.NewWriterSize(stdout, 1<<16)
	for i, q := range c.queries {
		if err := tickets[i].Wait(ctx); err != nil {
			return found, err
		}
		matched, errs := folder.print(ctx, out, q.parts, c.offsets)
		found, problems, q.parts = found || matched, append(problems, errs...), nil
	}
	slices.SortFunc(problems, func(a, b error) int { return strings.Compare(a.Error(), b.Error()) })
	problems = slices.CompactFunc(problems, func(a, b error) bool { return a.Error() == b.Error() })
	return found, errors.Join(append(problems, out.Flush())...)
}
