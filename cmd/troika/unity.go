package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"

	"github.com/kballard/go-shellquote"

	"github.com/troika/troika/internal/unity"
)

// cProgram is the part of a command line that names a C program.
type cProgram struct {
	database, compiler string
}

func (p *cProgram) register(flags *flag.FlagSet) {
	flags.StringVar(&p.database, "p", "", "take the files and their flags from this compile_commands.json `file`, or its directory")
	flags.StringVar(&p.compiler, "cc", "", "the C `compiler`, gcc or clang (default: the database's, $CC, or cc)")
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
				err = fmt.Errorf("%w (the compiler's flags go after --)", err)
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

func runUnity(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	flags := flag.NewFlagSet("unity", flag.ContinueOnError)
	flags.SetOutput(stderr)
	flags.Usage = func() {
		fmt.Fprint(stderr, "Usage: troika unity -o all.c a.c b.c [-- compiler flags]\n"+
			"       troika unity -o all.c -p compile_commands.json [files]\n\n"+
			"Merges C files into one that compiles with no -I or -D, renaming what clashes.\n\n")
		flags.PrintDefaults()
	}
	var program cProgram
	program.register(flags)
	out := flags.String("o", "", "write the merged unit to this `file` (default: standard output)")
	verbose := flags.Bool("v", false, "list the names that were changed")
	sources, err := program.parse(flags, args)
	if err != nil {
		return err
	}
	if err := checkUnityOutput(*out, sources); err != nil {
		return err
	}
	result, err := unity.Merge(ctx, sources)
	if err != nil {
		return adviseCompiler(err)
	}
	if *out == "" {
		_, err = stdout.Write(result.Text)
		stdout = stderr
	} else {
		err = os.WriteFile(*out, result.Text, 0o666)
	}
	if err != nil {
		return err
	}

	fmt.Fprintf(stdout, "Merged %d of %d files; renamed %d names.\n", len(result.Merged), len(sources), len(result.Renamed))
	if *verbose {
		for _, r := range result.Renamed {
			fmt.Fprintf(stdout, "  %s: %s is now %s\n", r.File, r.From, r.To)
		}
	}
	for _, s := range result.Separate {
		fmt.Fprintf(stdout, "%s stays a separate unit: %s.\n  %s\n", s.Path, s.Reason, inDir(s.Dir, s.Command("-c")))
	}
	if *out != "" && len(result.Merged) > 0 {
		merged := unity.Source{Path: *out, Compiler: result.Merged[0].Compiler}
		fmt.Fprintf(stdout, "Compile the merged unit with:\n  %s\n", shellquote.Join(merged.Command(append(result.Flags, "-c")...)...))
	}
	return nil
}

// inDir returns a command as a line for a shell.
func inDir(dir string, argv []string) string {
	if dir == "" {
		return shellquote.Join(argv...)
	}
	return fmt.Sprintf("(cd %s && %s)", shellquote.Join(dir), shellquote.Join(argv...))
}

// checkUnityOutput refuses to replace a file that someone wrote, such as a header or a source that -o swallowed.
func checkUnityOutput(path string, sources []unity.Source) error {
	if err := checkNotSource(path, sources); err != nil {
		return err
	}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	old, err := os.ReadFile(path)
	if err == nil && len(old) > 0 && !bytes.HasPrefix(old, []byte(unity.Header)) {
		return fmt.Errorf("-o would overwrite %s, which troika unity did not write: name another file, or remove it", path)
	}
	return err
}

func checkNotSource(path string, sources []unity.Source) error {
	if slices.ContainsFunc(sources, func(s unity.Source) bool { return sameFile(s.Location(), path) }) {
		return fmt.Errorf("%s is one of the sources, so it cannot be the output: name another file", path)
	}
	return nil
}
