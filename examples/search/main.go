// Search looks for byte patterns in a folder, as concurrent jobs with progress.
//
//	go run ./examples/search -e needle -f words.txt FOLDER
//
// Each -e pattern and each -f file of patterns is one job, and its output is
// that of grep -rFa, or with -o that of grep -rFabo. Jobs are printed in the
// order given, and files by name. The exit status is grep's: 0 if anything was
// found, 1 if not, and 2 after an error.
//
// Other machines that have a copy of the folder may help, at any time:
//
//	search -listen :0 -e needle FOLDER   # prints "join URL"
//	search -join URL FOLDER
package main

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/monitor"
	"github.com/troika/troika/schedule"
	"github.com/troika/troika/schedule/remote"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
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
	patterns []string
	priority int
	within   time.Duration
	parts    []findings
}

type config struct {
	root, monitor  string
	queries        []*query
	workers        int
	offsets, quiet bool

	listen, keyFile string
	joining         bool
	url, name       string
}

func (c *config) scanners() []schedule.Worker {
	workers := make([]schedule.Worker, c.workers)
	for i := range workers {
		workers[i] = &scanner{name: fmt.Sprint("search thread ", i), root: c.root}
	}
	return workers
}

// logger shows who joins and goes, or under -quiet only the trouble.
func (c *config) logger(stderr io.Writer) *slog.Logger {
	level := slog.LevelInfo
	if c.quiet {
		level = slog.LevelWarn
	}
	return slog.New(slog.NewTextHandler(stderr, &slog.HandlerOptions{Level: level}))
}

func parse(args []string, stderr io.Writer) (*config, error) {
	var c config
	flags := flag.NewFlagSet("search", flag.ContinueOnError)
	flags.SetOutput(stderr)
	flags.IntVar(&c.workers, "workers", runtime.GOMAXPROCS(0), "number of workers")
	flags.BoolVar(&c.offsets, "o", false, "print each match with its byte offset, not its line")
	flags.BoolVar(&c.quiet, "quiet", false, "show no progress")
	flags.StringVar(&c.monitor, "monitor", "", "serve a live page at this `address`, such as localhost:8080")
	flags.StringVar(&c.listen, "listen", "", "let other machines join at this `address`, such as :4222, or through the NATS server at this URL")
	flags.StringVar(&c.keyFile, "key", "", "with -listen, keep the URL's secret and key in this `file`")
	flags.Func("join", "work for the search at this `URL`, or at the one in this file; the default is $TROIKA_JOIN", func(url string) error {
		c.joining, c.url = true, url
		return nil
	})
	flags.StringVar(&c.name, "name", "", "with -join, this machine's `name`; the default is the host's")
	priority := flags.Int("priority", 1, "priority of the jobs that follow")
	within := flags.Duration("deadline", 0, "time allowed to the jobs that follow")
	add := func(name, lines string) error {
		patterns := slices.DeleteFunc(strings.Split(lines, "\n"), func(p string) bool { return p == "" })
		if len(patterns) == 0 {
			return errors.New("no pattern: an empty one is not searched for")
		}
		c.queries = append(c.queries, &query{name: name, patterns: patterns, priority: *priority, within: *within})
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
	c.joining = c.joining || len(c.queries) == 0 && os.Getenv("TROIKA_JOIN") != ""
	switch {
	case flags.NArg() != 1 || len(c.queries) == 0 && !c.joining:
		return nil, errors.New("usage: search [flags] {-e PATTERN | -f FILE}... FOLDER, or search -join URL FOLDER")
	case c.joining && (len(c.queries) > 0 || c.listen != "" || c.monitor != ""):
		return nil, errors.New("-join takes its jobs from the URL, so it cannot go with -e, -f, -listen or -monitor")
	case c.keyFile != "" && c.listen == "", c.name != "" && !c.joining:
		return nil, errors.New("-key needs -listen, and -name needs -join")
	case c.workers < 0 || c.workers > 1024 || c.workers == 0 && c.listen == "":
		return nil, errors.New("-workers must be from 1 to 1024, or 0 with -listen")
	}
	c.root = flags.Arg(0)
	return &c, nil
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) (found bool, err error) {
	c, err := parse(args, stderr)
	if err != nil {
		return false, err
	}
	if c.joining {
		return true, join(ctx, c, stderr)
	}
	folder, problems := list(c.root)

	screen := &display{w: stderr}
	s := schedule.New(schedule.Options{Logger: c.logger(screen)})
	defer s.Close(ctx)
	if c.listen != "" {
		coordinator, err := remote.Listen(ctx, s, remote.Options{Address: c.listen, KeyFile: c.keyFile, Logger: c.logger(screen)})
		if err != nil {
			return false, err
		}
		defer coordinator.Close()
		fmt.Fprintln(screen, "join", coordinator.URL())
	}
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
		fmt.Fprintln(screen, "monitor", url)
	}
	if err := s.Add(c.scanners()...); err != nil {
		return false, err
	}
	var held atomic.Int64 // each machine keeps to holdLimit, and this keeps all together to it
	jobs := make([]schedule.Job, len(c.queries))
	for i, q := range c.queries {
		r := newRequest(q.patterns, c.offsets, folder)
		jobs[i] = schedule.Job{
			Name: q.name, Kind: r.matcher.kind(), Tasks: folder.blocks, Priority: q.priority, Input: r,
			Commit: func(_ schedule.Range, result any) error {
				for _, part := range result.([]findings) {
					if !part.fits(folder) {
						return errors.New("a machine's result is malformed")
					}
					if held.Add(int64(len(part.text))) > holdLimit {
						part.dropText()
					}
					q.parts = append(q.parts, part)
				}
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
		screen.showProgress(tickets)
	}

	out := bufio.NewWriterSize(stdout, 1<<16)
	for i, q := range c.queries {
		if err := tickets[i].Wait(ctx); err != nil && ctx.Err() != nil {
			return found, err
		} else if err != nil {
			problems = append(problems, err)
			continue
		}
		matched, errs := folder.print(ctx, out, q.parts, c.offsets)
		found, problems, q.parts = found || matched, append(problems, errs...), nil
	}
	slices.SortFunc(problems, func(a, b error) int { return strings.Compare(a.Error(), b.Error()) })
	problems = slices.CompactFunc(problems, func(a, b error) bool { return a.Error() == b.Error() })
	return found, errors.Join(append(problems, out.Flush())...)
}

// join works for another search until ctx ends.
func join(ctx context.Context, c *config, stderr io.Writer) error {
	if _, err := os.Stat(c.root); err != nil {
		return err
	}
	return remote.Join(ctx, c.url, remote.Machine{Name: c.name, Workers: c.scanners(), Logger: c.logger(stderr)})
}
