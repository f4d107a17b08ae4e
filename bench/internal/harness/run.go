package harness

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"runtime/debug"
)

// Options are the command's flags.
type Options struct {
	Match    *regexp.Regexp // nil runs every case
	Quick    bool
	Data     string
	Progress io.Writer // receives each case's name as it starts

	NoCeilings bool // skip them, since they take a second and a gigabyte
}

type session struct {
	dir        string // temporary
	noCeilings bool
	built      map[*Peer]string
	report     *Report
}

// Run runs the matching cases in order. A case that fails is a Failed row and
// the rest still run. After an interrupt the report holds the finished cases.
func Run(ctx context.Context, suites []Suite, opt Options) (*Report, error) {
	dir, err := os.MkdirTemp("", "troika-bench-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	s := &session{dir: dir, noCeilings: opt.NoCeilings, built: map[*Peer]string{}, report: &Report{Machine: describeMachine(ctx), Quick: opt.Quick}}

	matched := false
	for _, suite := range suites {
		for _, c := range suite.Cases {
			name := suite.Name + "/" + c.Name
			if opt.Match != nil && !opt.Match.MatchString(name) {
				continue
			}
			matched = true
			if opt.Progress != nil {
				fmt.Fprintln(opt.Progress, name)
			}
			b := &B{Quick: opt.Quick, Data: opt.Data, ctx: ctx, name: name, session: s}
			err := b.run(c)
			if ctx.Err() != nil {
				return s.report, ctx.Err()
			}
			if reason, ok := errors.AsType[notMeasured](err); ok {
				b.rows = append(b.rows, Row{Name: name, Verdict: Skipped, Note: string(reason)})
			} else if err != nil {
				b.rows = append(b.rows, Row{Name: name, Verdict: Failed, Note: err.Error()})
			}
			s.report.Rows = append(s.report.Rows, b.rows...)
			debug.FreeOSMemory() // or the next case would be timed beside this one's collection
		}
	}
	if !matched {
		return nil, fmt.Errorf("no case matches %q; -list shows their names", opt.Match)
	}
	return s.report, nil
}

// run turns a panic into an error, so that minutes of other results are not lost.
func (b *B) run(c Case) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v\n%s", p, debug.Stack())
		}
	}()
	return b.WithFreshCache(func() error { return c.Run(b) })
}

// WithFreshCache calls f with TROIKA_CACHE naming an empty directory.
func (b *B) WithFreshCache(f func() error) error {
	cache, err := os.MkdirTemp(b.session.dir, "cache-")
	if err != nil {
		return err
	}
	return WithEnv("TROIKA_CACHE", cache, f)
}

// WithEnv calls f with an environment variable set, and then restores it.
func WithEnv(key, value string, f func() error) error {
	if old, ok := os.LookupEnv(key); ok {
		defer os.Setenv(key, old)
	} else {
		defer os.Unsetenv(key)
	}
	if err := os.Setenv(key, value); err != nil {
		return err
	}
	return f()
}
