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

	"github.com/troika/troika/internal/ctools/proc"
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
	if err := checkDuplicates(units); err != nil {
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
			if u.isC() && !u.tooLarge { // often the real reason is that the file does not compile at all
				if _, err := u.compile(ctx, "-fsyntax-only"); err != nil {
					return nil, err
				}
			}
			result.Separate = append(result.Separate, Separate{u.Source, u.separate})
			continue
		}
		result.Merged = append(result.Merged, u.Source)
		for _, e := range u.entities {
			if e.final != e.text {
				result.Renamed = append(result.Renamed, Rename{u.Path, e.title(), e.final})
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
		if err != nil && s.Dir != "" {
			return fmt.Errorf("%w; build the project first if it generates this file, or name the files to use", err)
		} else if err != nil {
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
		case s.Dir == "" && s.Flags.language == "" && !slices.Contains([]string{".c", ".i", ".s", ".cc", ".cpp", ".cxx", ".m"}, strings.ToLower(filepath.Ext(s.Path))):
			return fmt.Errorf("%s is not a source file: leave headers out, and put objects and libraries after --", s.Path)
		}
		seen[path] = true
	}
	return nil
}

func (u *unit) compile(ctx context.Context, flags ...string) ([]byte, error) {
	return proc.Tool{Dir: u.Dir, MaxOutput: maxBytes}.Output(ctx, u.Command(append(flags, "-w")...)...)
}

func (u *unit) load(ctx context.Context) error {
	if !u.isC() {
		u.separate = "only .c files that are compiled as C are merged"
		return nil
	}
	text, err := u.compile(ctx, "-E")
	switch {
	case errors.Is(err, proc.ErrTooLong):
		err = fmt.Errorf("%w: it is over %d MiB once preprocessed", errLimit, maxBytes>>20)
	case err != nil:
		return err
	case !bytes.HasPrefix(text, []byte("# ")): // or the file would be merged as if it were empty
		return fmt.Errorf("%s -E did not write %s with line markers: use gcc or clang, with no flag that changes what it writes", u.Compiler[0], u.Path)
	default:
		err = u.analyse(string(text))
	}
	if err != nil {
		*u = unit{Source: u.Source, separate: err.Error(), tooLarge: errors.Is(err, errLimit)}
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
	u.findLists()
	return nil
}

func mergeable(units []*unit) []*unit {
	return slices.DeleteFunc(slices.Clone(units), func(u *unit) bool { return u.separate != "" })
}

// settle names the entities of as many units as the compiler accepts together, and returns those units.
// Every round but the last aliases a function or sets a unit aside, so it ends.
func settle(ctx context.Context, all []*unit) ([]*unit, error) {
	for round := 0; ; {
		units := mergeable(all)
		if len(units) == 0 || ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if reconcile(all) || separateByLinkOrder(all) {
			continue
		}
		unifyTypes(units)
		if separateLookalikes(units) || !chooseNames(units) {
			continue
		}
		round++
		check := proc.Tool{Dir: units[0].Dir, Stdin: bytes.NewReader(write(units, true))}
		_, err := check.Output(ctx, slices.Concat(units[0].Compiler, commonFlags(units),
			[]string{"-fsyntax-only", "-w", "-fdiagnostics-color=never", "-x", "c", "-"})...)
		var refusal *proc.Error
		if !errors.As(err, &refusal) || !mend(units, refusal.Message, round*round) {
			return units, err
		}
	}
}

// mend answers the compiler's errors about the merged text, and reports whether it changed anything.
// One unit can cause errors in others, so it sets aside only the first few, which grow with the rounds.
func mend(units []*unit, messages string, few int) (changed bool) {
	byName, _ := externals(units)
	var culprits []*unit
	complaints := map[*unit]string{}
	for line := range strings.Lines(messages) {
		var i uint
		_, message, isError := strings.Cut(strings.TrimSpace(line), " error: ")
		if _, err := fmt.Sscanf(line, "unit-%d:", &i); err != nil || !isError || i >= uint(len(units)) {
			continue
		}
		u := units[i]
		if quoted := strings.Split(message, "'"); len(quoted) > 2 && alias(byName[quoted[1]], u.byName[name{text: quoted[1]}]) {
			changed = true
		} else if complaints[u] == "" {
			culprits, complaints[u] = append(culprits, u), message
		}
	}
	if changed {
		return true
	}
	for _, u := range culprits[:min(few, len(culprits))] {
		u.separate = "together with the other files the compiler reports: " + complaints[u]
	}
	return len(culprits) > 0
}
