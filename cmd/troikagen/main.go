// Troikagen translates the functions marked //troika:kernel into the code that
// Troika runs on vector units, CUDA and OpenCL.
//
// Usage:
//
//	troikagen [-check] [-explain] [packages]
//
// The packages default to the one in the current directory, so this line is
// enough in any of its files:
//
//	//go:generate go tool troikagen
//
// For a kernel named heat it declares heatOver. It writes troika_gen.go,
// troika_gen_test.go and the directory internal/troikavec, all of which should
// be committed. The exit status is 1 after an error or stale output, and 2
// after a mistake in the command line.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/troika/troika/internal/compiler"
)

func main() { os.Exit(run(os.Args[1:], os.Stdout, os.Stderr)) }

func run(args []string, stdout, stderr io.Writer) (status int) {
	flags := flag.NewFlagSet("troikagen", flag.ContinueOnError)
	flags.SetOutput(stderr)
	check := flags.Bool("check", false, "write nothing, and fail if the generated files are out of date")
	explain := flags.Bool("explain", false, "write nothing, and print each kernel's footprints and whether it vectorises")
	flags.Usage = func() {
		fmt.Fprintln(stderr, "usage: troikagen [-check] [-explain] [packages]")
		flags.PrintDefaults()
	}
	if err := flags.Parse(args); errors.Is(err, flag.ErrHelp) {
		return 0
	} else if err != nil {
		return 2
	}
	if slices.ContainsFunc(flags.Args(), func(arg string) bool { return strings.HasPrefix(arg, "-") }) {
		fmt.Fprintln(stderr, "troikagen: flags go before the packages")
		return 2
	}

	pkgs, err := compiler.Translate(".", flags.Args()...)
	kernels := 0
	for _, pkg := range pkgs {
		kernels += len(pkg.Kernels)
		if *explain {
			for _, k := range pkg.Kernels {
				fmt.Fprint(stdout, k.Explain())
			}
		}
		if *check {
			err = errors.Join(err, checkPackage(pkg))
		} else if !*explain {
			err = errors.Join(err, pkg.Write())
		}
	}
	if err != nil {
		fmt.Fprintln(stderr, relative(err.Error()))
		return 1
	}
	if kernels == 0 {
		fmt.Fprintln(stderr, "troikagen: found no kernels; mark one with //troika:kernel on the line above it")
	}
	return 0
}

func checkPackage(pkg *compiler.Package) error {
	files, err := pkg.Stale()
	if err != nil || len(files) == 0 {
		return err
	}
	var names []string
	for _, k := range pkg.Kernels {
		names = append(names, k.Desc.Name)
	}
	if len(names) == 0 {
		names = []string{"none"}
	}
	return fmt.Errorf("%s: generated code is stale; run 'go generate'\n\tfiles: %s\n\tthe package's kernels: %s",
		pkg.Path, strings.Join(files, ", "), strings.Join(names, ", "))
}

// relative shortens the paths that start lines of text, as the compiler does.
func relative(text string) string {
	dir, err := os.Getwd()
	if err != nil {
		return text
	}
	const sep = string(filepath.Separator)
	return strings.ReplaceAll("\n"+text, "\n"+dir+sep, "\n."+sep)[1:]
}
