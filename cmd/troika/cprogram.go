package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/kballard/go-shellquote"

	"github.com/troika/troika/internal/ctools/unity"
)

// cProgram is the part of a command line that names a C program.
type cProgram struct {
	database, compiler string
}

// newCCommand returns the options that the commands on C programs share.
func newCCommand(name string, stderr io.Writer, usage string) (*flag.FlagSet, *cProgram) {
	flags, p := flag.NewFlagSet(name, flag.ContinueOnError), &cProgram{}
	flags.SetOutput(stderr)
	flags.Usage = func() {
		fmt.Fprint(stderr, usage)
		flags.PrintDefaults()
	}
	flags.StringVar(&p.database, "p", "", "take the files and their flags from this compile_commands.json `file`, or its directory")
	flags.StringVar(&p.compiler, "cc", "", "the C `compiler`, gcc or clang (default: the database's, $CC, or cc)")
	return flags, p
}

// parse reads options and files, in any order, and after "--" the compiler's flags.
func (p *cProgram) parse(flags *flag.FlagSet, args []string) ([]unity.Source, error) {
	var files, extra []string
	if i := slices.Index(args, "--"); i >= 0 {
		args, extra = args[:i], args[i+1:]
	}
	for {
		if err := flags.Parse(args); err != nil {
			if !errors.Is(err, flag.ErrHelp) {
				err = fmt.Errorf("%w (the compiler's flags go after --, and a file named -a.c is ./-a.c)", err)
			}
			return nil, err
		}
		if flags.NArg() == 0 {
			break
		}
		files, args = append(files, flags.Arg(0)), flags.Args()[1:]
	}
	compiler, err := splitCommand(cmp.Or(p.compiler, os.Getenv("CC"), "cc"))
	if err != nil {
		return nil, fmt.Errorf("the compiler's command: %w", err)
	}
	if path, err := exec.LookPath(compiler[0]); err == nil && path == compiler[0] && p.database != "" { // entries run in other directories
		if compiler[0], err = filepath.Abs(path); err != nil {
			return nil, err
		}
	}
	if extra, err = unity.ExpandResponseFiles("", extra); err != nil {
		return nil, err
	}
	var sources []unity.Source
	if p.database == "" {
		for _, file := range files {
			sources = append(sources, unity.Source{Path: file, Flags: unity.SortFlags(extra)})
		}
	} else if sources, err = p.fromDatabase(files, extra); err != nil {
		return nil, err
	}
	for i := range sources {
		if p.database == "" || p.compiler != "" {
			sources[i].Compiler = compiler
		}
	}
	return sources, unity.CheckSources(sources)
}

// fromDatabase returns the entries for files, or all if there are none.
func (p *cProgram) fromDatabase(files, extra []string) ([]unity.Source, error) {
	all, err := unity.ReadDatabase(p.database, extra)
	if err != nil || len(files) == 0 {
		return all, err
	}
	var chosen []unity.Source
	for _, file := range files {
		i := slices.IndexFunc(all, func(s unity.Source) bool { return sameFile(s.Location(), file) })
		if i < 0 {
			return nil, fmt.Errorf("%s has no entry for %s", p.database, file)
		}
		chosen = append(chosen, all[i])
	}
	return chosen, nil
}

// splitCommand splits a command into words as a shell would, unless all of it names a program.
func splitCommand(command string) ([]string, error) {
	if _, err := exec.LookPath(command); err == nil {
		return []string{command}, nil
	}
	words, err := shellquote.Split(command)
	if err == nil && len(words) == 0 {
		err = errors.New("it is empty")
	}
	return words, err
}

// adviseCompiler adds the way out to the error for a compiler that is not installed.
func adviseCompiler(err error) error {
	if errors.Is(err, exec.ErrNotFound) {
		return fmt.Errorf("%w; install it, or name gcc or clang with -cc", err)
	}
	return err
}

// checkOutput finds, before any work, a path for -o that cannot be written or would destroy something.
// An existing file must be empty or look like an earlier output; unlike says how it does not.
func checkOutput(path string, sources []unity.Source, unlike string, isOutput func(start []byte, mode os.FileMode) bool) error {
	if path == "" {
		return nil
	}
	if slices.ContainsFunc(sources, func(s unity.Source) bool { return sameFile(s.Location(), path) }) {
		return fmt.Errorf("%s is one of the sources, so it cannot be the output: name another file, or leave it out of the sources", path)
	}
	if _, err := os.Stat(filepath.Dir(path)); errors.Is(err, os.ErrNotExist) {
		return fmt.Errorf("-o names a file in %s, which does not exist: create it first", filepath.Dir(path))
	}
	info, err := os.Stat(path)
	switch {
	case err == nil && info.IsDir():
		return fmt.Errorf("-o names the directory %s: name a file", path)
	case err != nil || !info.Mode().IsRegular() || info.Size() == 0:
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	start, err := io.ReadAll(io.LimitReader(file, 512))
	if err == nil && !isOutput(start, info.Mode()) {
		return fmt.Errorf("-o would overwrite %s, which %s: name another file, or remove it", path, unlike)
	}
	return err
}
