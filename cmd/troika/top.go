package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/troika/troika/internal/io/plain"
)

// parseAround parses flags that may come before, between or after the other
// arguments, which it returns.
func parseAround(flags *flag.FlagSet, args []string) (rest []string, err error) {
	for {
		if err := flags.Parse(args); err != nil || flags.NArg() == 0 {
			return rest, err
		}
		rest, args = append(rest, flags.Arg(0)), flags.Args()[1:]
	}
}

// runTop shows a running program's report: live on a terminal, and otherwise once.
func runTop(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	flags := flag.NewFlagSet("troika top [flags] URL", flag.ContinueOnError)
	flags.SetOutput(stderr)
	once := flags.Bool("once", false, "print the whole report once, as when the output is not a terminal")
	asJSON := flags.Bool("json", false, "print the report once, as JSON")
	every := flags.Duration("every", time.Second, "the `time` between updates")
	args, err := parseAround(flags, args)
	if err != nil {
		return err
	}
	if len(args) != 1 {
		return errors.New("usage: troika top [flags] URL")
	}
	if *every < 100*time.Millisecond {
		return fmt.Errorf("-every is %v; the least is 100ms", *every)
	}
	program, err := remoteAt(args[0])
	if err != nil {
		return err
	}
	report, err := program.report(ctx)
	if err != nil {
		return err
	}
	if *asJSON {
		return json.NewEncoder(stdout).Encode(report)
	}
	screen, _ := stdout.(*os.File)
	if *once || screen == nil || !term.IsTerminal(int(screen.Fd())) {
		_, err := fmt.Fprint(stdout, report)
		return err
	}
	return follow(ctx, program, *every, screen, func() int {
		_, height, _ := term.GetSize(int(screen.Fd())) // 0 if unknown
		return height
	})
}

// follow redraws the report until ctx ends. While the program does not answer,
// its last report stays.
func follow(ctx context.Context, program remote, every time.Duration, screen io.Writer, height func() int) error {
	const (
		enter, leave = "\x1b[?1049h\x1b[?7l\x1b[?25l", "\x1b[?25h\x1b[?7h\x1b[?1049l" // second screen, no wrapping, no cursor
		home         = "\x1b[H"
		clearLine    = "\x1b[K"
		clearBelow   = "\x1b[J"
	)
	fmt.Fprint(screen, enter)
	defer fmt.Fprint(screen, leave)
	for text := ""; ; {
		status := time.Now().Format(time.TimeOnly)
		if report, err := program.report(ctx); err == nil {
			if text = report.String(); report.Closed {
				status = "finished"
			}
		} else if status = err.Error(); errors.Is(err, errUnreachable) {
			status = "stopped, or out of reach; reconnecting"
		}
		lines := strings.Split(fmt.Sprintf("%s  %s  (Ctrl-C quits)\n\n%s", program.base.Host, plain.Text(status), text), "\n")
		if n := height(); n > 0 && len(lines) > n {
			lines = append(lines[:n-1], "... -once prints the rest")
		}
		if _, err := fmt.Fprint(screen, home, strings.Join(lines, clearLine+"\n"), clearBelow); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(every):
		}
	}
}
