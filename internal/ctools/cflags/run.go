package cflags

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/troika/troika/internal/ctools/proc"
)

// A Fault is why a candidate failed.
type Fault string

// The ways in which a candidate fails.
const (
	DidNotBuild Fault = "did not build"
	Crashed     Fault = "crashed"
	Differed    Fault = "gave other output"
	CutShort    Fault = "hung or ran too slowly"
)

// A failure is an error that condemns a candidate and not the search.
type failure struct {
	fault  Fault
	detail string
}

func (f *failure) Error() string { return fmt.Sprintf("%s (%s)", f.fault, f.detail) }

// An outcome is what one run did.
type outcome struct {
	status                int // -1 after a signal
	state                 string
	stdout, stderr, files digest
	cpu, wall             time.Duration
	killed                bool // at the time limit
}

// A digest sums up a stream, less the text that a pattern matches in each line.
type digest struct {
	hash   hash.Hash
	ignore *regexp.Regexp
	line   []byte
	head   []byte // the start, for messages
}

func (d *digest) Write(p []byte) (int, error) {
	const headSize, maxLine = 4096, 1 << 20
	d.head = append(d.head, p[:min(len(p), headSize-len(d.head))]...)
	if d.ignore == nil {
		return d.hash.Write(p)
	}
	for piece := range bytes.Lines(p) {
		if d.line = append(d.line, piece...); piece[len(piece)-1] == '\n' || len(d.line) > maxLine {
			d.flush()
		}
	}
	return len(p), nil
}

func (d *digest) flush() {
	if len(d.line) > 0 {
		d.hash.Write(d.ignore.ReplaceAll(d.line, nil))
		d.line = d.line[:0]
	}
}

func (d *digest) sum() string {
	d.flush()
	return string(d.hash.Sum(nil))
}

// A runner runs binaries on the user's input.
type runner struct {
	Options
	program   string // every binary runs under this name, since a program may print its own
	reference *outcome
	slowest   time.Duration // the longest that the -O2 build has taken
}

func (r *runner) run(ctx context.Context, b *binary, limit time.Duration) (*outcome, error) {
	for _, path := range append([]string{r.program}, r.Check...) { // a stale file must not pass for output
		if err := os.Remove(path); err != nil && !errors.Is(err, os.ErrNotExist) {
			return nil, err
		}
	}
	if err := os.Link(b.path, r.program); err != nil {
		return nil, err
	}
	argv := make([]string, len(r.Run))
	for i, word := range r.Run {
		argv[i] = strings.ReplaceAll(word, "{}", r.program)
	}
	o := &outcome{}
	for _, d := range []*digest{&o.stdout, &o.stderr, &o.files} {
		d.hash, d.ignore = sha256.New(), r.Ignore
	}
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	cmd := proc.Command(limited, argv...)
	cmd.Stdout, cmd.Stderr = &o.stdout, &o.stderr
	if r.Stdin != "" {
		input, err := os.Open(r.Stdin)
		if err != nil {
			return nil, err
		}
		defer input.Close()
		cmd.Stdin = input
	}

	start := time.Now()
	err := proc.Run(cmd)
	o.wall = time.Since(start)
	state := cmd.ProcessState
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case state == nil && limited.Err() != nil:
		o.killed = true
		return o, nil
	case state == nil:
		return nil, fmt.Errorf("cannot run the program: %w", err)
	}
	o.status, o.state, o.cpu = state.ExitCode(), state.String(), state.UserTime()+state.SystemTime()
	o.killed = err != nil && limited.Err() != nil
	for _, path := range r.Check {
		if file, err := os.Open(path); err == nil {
			_, err = io.Copy(&o.files, file)
			if err = errors.Join(err, file.Close()); err != nil {
				return nil, err
			}
		}
	}
	return o, nil
}

// compared returns the streams that count as a run's output. Standard error
// is where timings and progress go, so it counts only if there is nothing else.
func (r *runner) compared(o *outcome) []*digest {
	if len(r.reference.stdout.head) == 0 && len(r.Check) == 0 {
		return []*digest{&o.stdout, &o.stderr}
	}
	return []*digest{&o.stdout, &o.files}
}

// judge returns a failure unless o is what the -O2 build did.
func (r *runner) judge(o *outcome) error {
	switch {
	case o.killed:
		return &failure{CutShort, "stopped after " + o.wall.Round(time.Millisecond).String()}
	case o.status < 0:
		return &failure{Crashed, o.state}
	case o.status != r.reference.status:
		return &failure{Differed, o.state + " instead of " + r.reference.state}
	}
	for i, want := range r.compared(r.reference) {
		if got := r.compared(o)[i]; got.sum() != want.sum() {
			return &failure{Differed, firstDifference(want.head, got.head)}
		}
	}
	return nil
}

func firstDifference(a, b []byte) string {
	as, bs := append(bytes.Split(a, []byte("\n")), nil), append(bytes.Split(b, []byte("\n")), nil)
	for i := range min(len(as), len(bs)) {
		if !bytes.Equal(as[i], bs[i]) {
			return fmt.Sprintf("line %d was %.80q and then %.80q", i+1, as[i], bs[i])
		}
	}
	return "late in the output"
}

// calibrate runs the -O2 build a few times, to learn the right output and how long it takes.
func (r *runner) calibrate(ctx context.Context, baseline *binary) error {
	parallel := false
	for range 3 {
		o, err := r.run(ctx, baseline, r.Timeout)
		switch {
		case err != nil:
			return err
		case o.killed:
			return fmt.Errorf("the -O2 build was still running after %v: give it a shorter input, or raise -timeout", r.Timeout)
		case o.status < 0:
			return fmt.Errorf("the -O2 build crashed (%s), so there is nothing to compare with: fix it, or check -run\n%s", o.state, o.stderr.head)
		case r.reference == nil:
			r.reference = o
		}
		if err := r.judge(o); err != nil {
			return fmt.Errorf("%w: the second %w. Fix its random seed, print times to standard error, or mask what varies with -ignore", ErrUnrepeatable, err)
		}
		r.slowest, parallel = max(r.slowest, o.wall), parallel || o.cpu > o.wall*11/10
	}
	for _, path := range r.Check {
		if _, err := os.Stat(path); err != nil {
			return fmt.Errorf("the program did not write the file named by -check: %w", err)
		}
	}
	if r.Clock == Auto {
		if r.Clock = CPU; parallel || r.threaded() {
			r.Clock = Wall
		}
	}
	return nil
}

// time runs b once, checks it, and returns its time in seconds.
func (r *runner) time(ctx context.Context, b *binary) (float64, error) {
	limit := 2*r.slowest + 50*time.Millisecond
	for attempt := 0; ; attempt++ {
		o, err := r.run(ctx, b, limit)
		if err != nil {
			return 0, err
		}
		// On a busy machine the limit may pass while the program waits for a core.
		if starved := o.killed && o.cpu < 2*r.reference.cpu+10*time.Millisecond; starved && attempt < 2 {
			limit *= 5
			continue
		}
		return r.seconds(o), r.judge(o)
	}
}

// timeTrusted is time for a build that has passed before, and so is never cut short for being slow.
func (r *runner) timeTrusted(ctx context.Context, b *binary) (float64, error) {
	o, err := r.run(ctx, b, r.Timeout)
	if err != nil {
		return 0, err
	}
	return r.seconds(o), r.judge(o)
}

func (r *runner) seconds(o *outcome) float64 {
	if r.Clock == Wall {
		return o.wall.Seconds()
	}
	return max(o.cpu, time.Microsecond).Seconds()
}

// vet checks one run of a build that is allowed to be slow, such as an instrumented one, but not to hang.
func (r *runner) vet(ctx context.Context, b *binary) error {
	o, err := r.run(ctx, b, 50*r.slowest+10*time.Second)
	if err != nil {
		return err
	}
	return r.judge(o)
}
