package unity

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/troika/troika/internal/proc"
)

// ErrDuplicate is wrapped by the error for two definitions of one external name.
var ErrDuplicate = errors.New("an external name is defined twice")

// A Result is a program as one merged unit and the files that stay apart from it.
type Result struct {
	Text     []byte
	Flags    []string // what Text is to be compiled with; never -I or -D
	Merged   []Source
	Separate []Separate
	Renamed  []Rename
}

// Separate is a file that must still be compiled by itself.
type Separate struct {
	Source
	Reason string
}

// A Rename is a name that was changed in one file.
type Rename struct{ File, From, To string }

// Merge merges sources. It writes no file. If one does not compile, the error is a
// [*proc.Error] that holds the compiler's message.
func Merge(ctx context.Context, sources []Source) (*Result, error) {
	if err := CheckSources(sources); err != nil {
		return nil, err
	}
	units := make([]*unit, len(sources))
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, s := range sources {
		units[i] = &unit{Source: s}
		group.Go(func() error { return units[i].load(groupCtx) })
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	if err := checkExternals(units); err != nil {
		return nil, err
	}
	separateByFlags(units)
	merged, err := settle(ctx, units)
	if err != nil {
		return nil, err
	}

	result := &Result{Text: write(merged, false), Flags: commonFlags(merged)}
	for _, u := range units {
		if u.separate != "" {
			// Often the real reason is that the file does not compile at all.
			if _, err := u.compile(ctx, "-fsyntax-only"); err != nil {
				return nil, err
			}
			result.Separate = append(result.Separate, Separate{u.Source, u.separate})
			continue
		}
		result.Merged = append(result.Merged, u.Source)
		for _, e := range u.entities {
			if e.final != e.text {
				result.Renamed = append(result.Renamed, Rename{u.Path, strings.TrimSpace(e.keyword + " " + e.text), e.final})
			}
		}
	}
	return result, nil
}

// CheckSources reports an empty list, and files that are missing, repeated or not source code.
func CheckSources(sources []Source) error {
	if len(sources) == 0 {
		return errors.New("name at least one C file")
	}
	seen := map[string]bool{}
	for _, s := range sources {
		info, err := os.Stat(s.Location())
		if err != nil {
			return err
		}
		path, err := filepath.Abs(s.Location())
		switch {
		case err != nil:
			return err
		case info.IsDir():
			return fmt.Errorf("%s is a directory: name the C files in it", s.Path)
		case seen[path]:
			return fmt.Errorf("%s is named twice: name each file once", s.Path)
		case !slices.Contains([]string{".c", ".i", ".s", ".cc", ".cpp", ".cxx", ".m"}, strings.ToLower(filepath.Ext(s.Path))):
			return fmt.Errorf("%s is not a source file: leave headers out, and put objects and libraries after --", s.Path)
		}
		seen[path] = true
	}
	return nil
}

func (u *unit) compile(ctx context.Context, flags ...string) ([]byte, error) {
	return proc.Tool{Dir: u.Dir}.Output(ctx, u.Command(append(flags, "-w")...)...)
}

func (u *unit) load(ctx context.Context) error {
	if filepath.Ext(u.Path) != ".c" {
		u.separate = "only .c files are merged"
		return nil
	}
	text, err := u.compile(ctx, "-E")
	if err != nil {
		return err
	}
	if err := u.analyse(string(text)); err != nil {
		u.separate, u.entities = err.Error(), nil
	}
	return nil
}

func (u *unit) analyse(text string) (err error) {
	if u.tokens, err = lex(text); err != nil {
		return err
	}
	s, err := u.parse()
	if err != nil {
		return err
	}
	if err := resolve(s); err != nil {
		return err
	}
	u.markLive()
	return nil
}

func mergeable(units []*unit) []*unit {
	return slices.DeleteFunc(slices.Clone(units), func(u *unit) bool { return u.separate != "" })
}

// separateByFlags keeps the largest group of units whose flags give C the same meaning.
func separateByFlags(units []*unit) {
	dialect := func(u *unit) string { return strings.Join(slices.Concat(u.Compiler, u.Flags.meaning), " ") }
	count, best := map[string]int{}, ""
	units = mergeable(units)
	for _, u := range units {
		if count[dialect(u)]++; count[dialect(u)] > count[best] {
			best = dialect(u)
		}
	}
	for _, u := range units {
		if dialect(u) != best {
			u.separate = fmt.Sprintf("it is compiled with %q and the merged files with %q", dialect(u), best)
		}
	}
}

// commonFlags returns the first unit's flags for preprocessed code, less a -std that others do not share.
func commonFlags(units []*unit) []string {
	if len(units) == 0 {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(units[0].Flags.Code), func(flag string) bool {
		return hasPrefix(flag, "-std=") && !units[0].Flags.gnuInline() &&
			slices.ContainsFunc(units, func(u *unit) bool { return !slices.Contains(u.Flags.Code, flag) })
	})
}

// settle names the entities of as many units as the compiler accepts together, and returns those units.
// Every round but the last aliases a function or sets a unit aside, so it ends.
func settle(ctx context.Context, units []*unit) ([]*unit, error) {
	for {
		if units = mergeable(units); len(units) == 0 {
			return nil, nil
		}
		unifyTypes(units)
		if separateLookalikes(units) || !chooseNames(units) {
			continue
		}
		check := proc.Tool{Dir: units[0].Dir, Stdin: bytes.NewReader(write(units, true))}
		_, err := check.Output(ctx, slices.Concat(units[0].Compiler, commonFlags(units),
			[]string{"-fsyntax-only", "-w", "-fdiagnostics-color=never", "-x", "c", "-"})...)
		var refusal *proc.Error
		if !errors.As(err, &refusal) || !mend(units, refusal.Message) {
			return units, err
		}
	}
}

// mend answers the compiler's errors about the merged text, and reports whether it changed anything.
func mend(units []*unit, messages string) (changed bool) {
	var culprit *unit
	var complaint string
	for line := range strings.Lines(messages) {
		var i int
		_, message, isError := strings.Cut(strings.TrimSpace(line), " error: ")
		if _, err := fmt.Sscanf(line, "unit-%d:", &i); err != nil || !isError || i >= len(units) {
			continue
		}
		if quoted := strings.Split(message, "'"); len(quoted) > 2 && alias(units, units[i], quoted[1]) {
			changed = true
		} else if culprit == nil {
			culprit, complaint = units[i], message
		}
	}
	if !changed && culprit != nil {
		culprit.separate = "together with the other files the compiler reports: " + complaint
		return true
	}
	return changed
}
