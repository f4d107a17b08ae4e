package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"strings"

	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/io/plain"
	"github.com/troika/troika/param"
)

// runSet steers a running program, and lists its parameters.
func runSet(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	const usage = "troika set [flags] URL [name=value...]"
	s := hybrid.Steering{Set: param.Settings{}}
	flags := flag.NewFlagSet(usage, flag.ContinueOnError)
	flags.SetOutput(stderr)
	list := func(name, help string, to *[]string) {
		flags.Func(name, help, func(v string) error { *to = append(*to, v); return nil })
	}
	list("release", "remove the pin of this `parameter`", &s.Release)
	list("pause", "hold this `tuner` at its best values; '*' is all of them", &s.Pause)
	list("resume", "end the pause of this `tuner`", &s.Resume)
	list("restart", "have this `tuner` search afresh", &s.Restart)
	args, err := parseAround(flags, args)
	if err != nil {
		return err
	}
	if len(args) == 0 {
		return errors.New("usage: " + usage)
	}
	program, err := remoteAt(args[0])
	if err != nil {
		return err
	}
	for _, setting := range args[1:] {
		name, value, ok := strings.Cut(setting, "=")
		if name = strings.TrimSpace(name); !ok || name == "" {
			return fmt.Errorf("%q: write name=value, or -release name", setting)
		}
		if old, twice := s.Set[name]; twice && old != value {
			return fmt.Errorf("%q is set to both %q and %q; keep one", name, old, value)
		}
		s.Set[name] = value
	}

	var report hybrid.Report
	if len(s.Set)+flags.NFlag() == 0 {
		report, err = program.report(ctx)
	} else {
		report, err = program.steer(ctx, s)
	}
	if err != nil {
		return err
	}
	var page plain.Page
	page.Table("PARAMETER", "VALUE", "FROM", "TUNER", "ACCEPTS")
	for _, t := range report.AllTuners() {
		for _, p := range t.Params {
			page.Row(t.ID+"."+p.Name, p.Value, p.Source, t.Phase, p.Values)
		}
	}
	_, err = io.WriteString(stdout, page.String())
	return err
}
