package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"

	"github.com/kballard/go-shellquote"

	"github.com/troika/troika/internal/ctools/unity"
)

func runUnity(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	flags, program := newCCommand("unity", stderr, "Usage: troika unity -o all.c a.c b.c [-- compiler flags]\n"+
		"       troika unity -o all.c -p compile_commands.json [files]\n\n"+
		"Merges C files into one that compiles with no -I or -D, renaming what clashes.\n\n")
	out := flags.String("o", "", "write the merged unit to this `file` (default: standard output)")
	verbose := flags.Bool("v", false, "list the names that were changed")
	sources, err := program.parse(flags, args)
	if err != nil {
		return err
	}
	if *out == "-" {
		*out = ""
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
	if len(result.Merged) > 0 && len(result.Separate) > 0 {
		fmt.Fprintln(stdout, "Link the merged unit first, and then the others in the order above.")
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
	return checkOutput(path, sources, "troika unity did not write", func(start []byte, _ os.FileMode) bool {
		return bytes.HasPrefix(start, []byte(unity.Header))
	})
}
