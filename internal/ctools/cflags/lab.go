package cflags

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/troika/troika/internal/ctools/proc"
	"github.com/troika/troika/internal/ctools/unity"
)

// A lab is the bench that uses a real compiler and clock.
type lab struct {
	builder    *builder
	runner     *runner
	baseline   *binary
	buildLimit time.Duration
	built      map[string]*binary // by config: the baseline, the champion and the latest
}

// openLab builds and runs the baseline.
func openLab(ctx context.Context, o Options, dir string) (*lab, error) {
	r := &runner{Options: o, program: filepath.Join(dir, "program.exe")}
	embedded := slices.ContainsFunc(o.Run, func(word string) bool { return word != "{}" && strings.Contains(word, "{}") })
	if embedded && strings.ContainsAny(dir, " \t\n'\"`$;&|<>()*?") {
		return nil, fmt.Errorf("{} is part of a longer word, where the path %q could be read as code: give {} a word of its own, or set TMPDIR to a plain path", dir)
	}
	// A compiler that is killed leaves its temporary files, so they go in the scratch directory.
	cc := &compiler{argv: o.Sources[0].Compiler, tool: proc.Tool{Env: []string{"TMPDIR=" + dir}}}
	if err := cc.identify(ctx); err != nil {
		return nil, err
	}
	l := &lab{runner: r, builder: &builder{compiler: cc, sources: o.Sources, dir: dir, jobs: o.Jobs, train: r.vet,
		units: map[string][]unity.Source{}, profiles: map[string]string{}}}
	start := time.Now()
	var err error
	if l.baseline, err = l.builder.build(ctx, config{}); err != nil {
		if _, twice := unity.Merge(ctx, o.Sources); errors.Is(twice, unity.ErrDuplicate) {
			err = twice // clearer than the linker's message
		}
		return nil, err
	}
	l.buildLimit = time.Minute + 30*time.Since(start)
	l.built = map[string]*binary{config{}.String(): l.baseline}
	if err := r.calibrate(ctx, l.baseline); err != nil {
		return nil, err
	}
	ref := r.reference
	if ref.status != 0 {
		o.Warn(strings.TrimSpace(fmt.Sprintf("The -O2 build ends with %s, so every candidate must too. Is -run right?\n%.400s", ref.state, ref.stderr.head)))
	}
	if len(ref.stdout.head)+len(ref.stderr.head)+len(o.Check) == 0 {
		o.Warn("The program prints nothing, so only its exit status is checked. Name the files that it writes with -check.")
	}
	if r.seconds(ref) < 0.005 {
		o.Warn("The program runs for under 5 ms, which is mostly its start. A longer input will show more.")
	}
	return l, nil
}

// key identifies a search by all that its timings depend on.
func (l *lab) key(ctx context.Context, knobs []knob) (string, error) {
	hash, o := sha256.New(), l.runner.Options
	native, _ := l.builder.macros(ctx, "-march=native") // tells CPUs apart, where the target has the flag
	fmt.Fprintf(hash, "%q %v %q %q %v %v %v\n", native, knobs, l.baseline.digest, o.Run, o.Clock, o.Seed, o.Ignore)
	for _, d := range l.runner.compared(l.runner.reference) {
		fmt.Fprintf(hash, "%x\n", d.sum())
	}
	for _, path := range append([]string{o.Stdin}, o.Run...) {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			fmt.Fprintln(hash, info.Size())
		}
	}
	for _, s := range o.Sources { // code that only some flags compile is not in the baseline
		text, err := os.ReadFile(s.Location())
		if err != nil {
			return "", err
		}
		fmt.Fprintf(hash, "%q %q %x\n", s.Command(), s.Flags.Link, sha256.Sum256(text))
	}
	return fmt.Sprintf("%x", hash.Sum(nil)), ctx.Err()
}

func (l *lab) binary(ctx context.Context, c config) (*binary, error) {
	if b := l.built[c.String()]; b != nil {
		return b, nil
	}
	b, err := l.builder.buildWithin(ctx, c, l.buildLimit)
	if err == nil {
		l.built[c.String()] = b
	}
	return b, err
}

func (l *lab) build(ctx context.Context, c config) (string, error) {
	b, err := l.binary(ctx, c)
	if err != nil {
		return "", err
	}
	return b.digest, nil
}

func (l *lab) duel(ctx context.Context, c, champion config, over rule) (estimate, int, error) {
	challenger := l.built[c.String()]
	holder, err := l.binary(ctx, champion)
	if err != nil {
		return estimate{}, 0, championError(ctx, champion, err)
	}
	for key, b := range l.built {
		if b != challenger && b != holder && b != l.baseline {
			delete(l.built, key)
			_ = os.Remove(b.path) // only to save space
		}
	}
	e, pairs, err := duel(
		func() (float64, error) { return l.runner.time(ctx, challenger) },
		func() (float64, error) {
			t, err := l.runner.timeTrusted(ctx, holder)
			return t, championError(ctx, champion, err)
		}, over)
	var rejected *failure
	if errors.As(err, &rejected) && rejected.fault == Differed {
		// Output that follows the clock may have held still for the first few runs.
		if _, err := l.runner.timeTrusted(ctx, l.baseline); err != nil {
			return e, pairs, championError(ctx, config{}, err)
		}
	}
	return e, pairs, err
}

// championError keeps the failure of a build that has passed before from being blamed on its challenger.
func championError(ctx context.Context, c config, err error) error {
	var rejected *failure
	switch {
	case ctx.Err() != nil || !errors.As(err, &rejected):
		return err
	case len(c) == 0:
		return fmt.Errorf("%w: a later one %s. Make it repeatable, or mask what varies with -ignore", ErrUnrepeatable, rejected.Error())
	}
	return fmt.Errorf("the build with %v passed before but now %s: the program may have undefined behaviour or a race; fix that, or search again with -fresh", c, rejected.Error())
}
