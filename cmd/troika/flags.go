package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/troika/troika/internal/ctools/cflags"
)

func runFlags(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	flags, program := newCCommand("flags", stderr, "Usage: troika flags [options] -run '{} input.txt' -o best a.c b.c [-- compiler flags]\n\n"+
		"Searches for the build that runs fastest and gives the same output as -O2.\n"+
		"Flags after -- are in every build.\n\n")
	var o cflags.Options
	out := flags.String("o", "", "write the fastest program to this `file`")
	run := flags.String("run", "{}", "the `command` to time, where {} is the built program; it may end with < file")
	flags.IntVar(&o.Budget, "budget", 200, "evaluate at most this many `builds`")
	flags.Uint64Var(&o.Seed, "seed", 1, "seed of the search")
	flags.IntVar(&o.Jobs, "j", 0, "compile this many `files` at once (default: one for each core)")
	flags.DurationVar(&o.Timeout, "timeout", 0, "the longest that the -O2 build may run (default 10m)")
	flags.StringVar((*string)(&o.Clock), "clock", "", "minimise `cpu` or wall time (default: wall if the program uses threads)")
	flags.BoolVar(&o.FastMath, "fast-math", false, "also try -ffast-math and -fno-math-errno, which change what C means")
	flags.BoolVar(&o.Portable, "portable", false, "do not try -march=native")
	flags.BoolVar(&o.NoUnity, "no-unity", false, "do not try merging the files")
	flags.BoolVar(&o.NoProfile, "no-pgo", false, "do not try profile-guided builds")
	flags.BoolVar(&o.Fresh, "fresh", false, "start again instead of resuming a stored search")
	flags.Func("check", "also compare this `file`, which the program writes; may be repeated", func(path string) error {
		o.Check = append(o.Check, path)
		return nil
	})
	flags.Func("ignore", "leave text that matches this `regexp` out of the comparison", func(pattern string) (err error) {
		o.Ignore, err = regexp.Compile(pattern)
		return err
	})
	var err error
	if o.Sources, err = program.parse(flags, args); err != nil {
		return err
	}
	if o.Run, o.Stdin, err = parseRun(*run); err != nil {
		return err
	}
	if err := checkFlagsOutputs(*out, o); err != nil {
		return err
	}

	meter := &searchMeter{w: stderr, budget: o.Budget}
	o.Progress, o.Warn = meter.show, func(text string) { fmt.Fprintln(stderr, text) }
	result, err := cflags.Tune(ctx, o)
	meter.close()
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("interrupted; run the same command to resume: %w", ctx.Err())
	}
	if err != nil {
		return adviseCompiler(err)
	}
	reportSearch(stdout, result)
	reportRecipe(stdout, result, o, program.database, *out)
	if *out == "" {
		return nil
	}
	if info, err := os.Stat(*out); err == nil && info.Mode().IsRegular() {
		_ = os.Remove(*out) // it may be running, or not executable; if this fails, so does the write
	}
	return os.WriteFile(*out, result.Program, 0o777)
}

// parseRun splits -run into words, and takes out a redirection of standard input.
func parseRun(command string) (argv []string, stdin string, err error) {
	var after []string
	operators := shellOperators(command)
	for n, i := range operators {
		// A digit before it would name another stream.
		if n > 0 || command[i] != '<' || i > 0 && '0' <= command[i-1] && command[i-1] <= '9' {
			return nil, "", fmt.Errorf(`-run has %q, but no shell reads it: quote it if it is text. Output is captured without a redirection; `+
				`for a pipeline write sh -c '"$0" | sort' {}`, command[i:i+1])
		}
	}
	if len(operators) > 0 {
		if after, err = shellquote.Split(command[operators[0]+1:]); err != nil {
			return nil, "", fmt.Errorf("-run: %w", err)
		}
		if len(after) == 0 || after[0] == "" {
			return nil, "", errors.New("-run has < with no file after it")
		}
		command, stdin, after = command[:operators[0]], after[0], after[1:]
	}
	if argv, err = shellquote.Split(command); err != nil {
		return nil, "", fmt.Errorf("-run: %w", err)
	}
	return append(argv, after...), stdin, nil
}

// shellOperators returns where command has a sign for redirecting or joining commands that is not quoted.
func shellOperators(command string) (at []int) {
	var quote byte
	for i := 0; i < len(command); i++ {
		switch c := command[i]; {
		case c == '\\' && quote != '\'':
			i++
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '\'' || c == '"':
			quote = c
		case strings.IndexByte("|&;<>", c) >= 0:
			at = append(at, i)
		}
	}
	return at
}

// checkFlagsOutputs finds, before the search rather than after it, an output that would destroy an input or cannot be written.
func checkFlagsOutputs(out string, o cflags.Options) error {
	for _, path := range o.Check {
		if _, err := os.Lstat(path); err == nil {
			return fmt.Errorf("%s exists, and files named by -check are removed before each run: remove it if it is only output", path)
		}
	}
	if ext := filepath.Ext(out); ext == ".c" || ext == ".h" {
		return fmt.Errorf("-o names the program to write, but %s looks like a source: name another file", out)
	}
	if slices.ContainsFunc(append([]string{o.Stdin}, o.Run...), func(path string) bool { return sameFile(path, out) }) {
		return fmt.Errorf("-o would overwrite %s, which -run uses: name another file", out)
	}
	return checkOutput(out, o.Sources, "is not a compiled program", func(start []byte, mode os.FileMode) bool {
		return (mode&0o111 != 0 || filepath.Ext(out) == ".exe") && bytes.IndexByte(start, 0) >= 0
	})
}
