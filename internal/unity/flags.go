package unity

import (
	"path/filepath"
	"slices"
	"strings"
)

// Flags are a compiler's arguments, sorted by the stage that needs them.
type Flags struct {
	Compile []string // for compiling a source file, in their original order
	Link    []string // libraries, objects and linker options

	// Code is the part of Compile that still matters after preprocessing.
	Code []string
	// meaning is the part of Code on which merged files must agree.
	meaning []string
}

var (
	preprocessorWithValue = []string{"-D", "-U", "-I", "-include", "-imacros", "-isystem", "-iquote", "-idirafter",
		"-iprefix", "-iwithprefix", "-iwithprefixbefore", "-Xpreprocessor", "-x"}
	linkerWithValue = []string{"-l", "-L", "-Xlinker", "-framework", "-T", "-z", "-u"}
	outputWithValue = []string{"-o", "-MF", "-MT", "-MQ", "-MJ"}
	codeWithValue   = []string{"--param", "-target", "-arch", "-isysroot", "--sysroot", "-Xclang", "-mllvm", "-Xassembler", "-B"}
	withValue       = slices.Concat(preprocessorWithValue, linkerWithValue, outputWithValue, codeWithValue)
)

func hasPrefix(s string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(s, p) })
}

// SortFlags sorts args. It drops those that choose what the compiler writes, such as -c, -o and -MD.
func SortFlags(args []string) Flags {
	var f Flags
	for len(args) > 0 {
		flag, n := args[0], 1
		if slices.Contains(withValue, flag) {
			n = min(2, len(args))
		}
		words := args[:n]
		args = args[n:]
		switch {
		case slices.Contains([]string{"-c", "-S", "-E", "-P", "-C", "-CC", "-dD", "-dM", "--"}, flag),
			hasPrefix(flag, "-o", "-M", "-Wp,-M", "-save-temps"):
		case hasPrefix(flag, "-undef", "-nostdinc", "-Wp,", "-finput-charset") || hasPrefix(flag, preprocessorWithValue...):
			f.Compile = append(f.Compile, words...)
		case hasPrefix(flag, "-Wl,", "-static", "-shared", "-rdynamic", "-pie", "-no-pie", "-fuse-ld") || hasPrefix(flag, linkerWithValue...),
			!hasPrefix(flag, "-", "@"):
			f.Link = append(f.Link, words...)
		default:
			f.Compile = append(f.Compile, words...)
			f.Code = append(f.Code, words...)
			if !hasPrefix(flag, "-O", "-g", "-W", "-w", "-pedantic", "-pipe", "-pthread", "-std=", "-fdiagnostics", "-fcolor", "-flto") {
				f.meaning = append(f.meaning, words...)
			}
		}
	}
	if f.gnuInline() {
		f.meaning = append(f.meaning, "-fgnu89-inline")
	}
	return f
}

// gnuInline reports whether "inline" has its meaning from before C99.
func (f Flags) gnuInline() bool {
	return slices.ContainsFunc(f.Code, func(s string) bool {
		return hasPrefix(s, "-ansi", "-fgnu89-inline", "-std=c89", "-std=c90", "-std=gnu89", "-std=gnu90")
	})
}

// A Source is one file and the way to compile it.
type Source struct {
	Path     string   // relative to Dir
	Dir      string   // where the compiler runs; empty for the current directory
	Compiler []string // the command, such as {"gcc"}
	Flags    Flags
}

// Location returns the file's path as seen from the current directory.
func (s Source) Location() string {
	if filepath.IsAbs(s.Path) {
		return s.Path
	}
	return filepath.Join(s.Dir, s.Path)
}

// Command returns the compiler's command line for the file. It runs in s.Dir.
func (s Source) Command(more ...string) []string {
	path := s.Path
	if hasPrefix(path, "-", "@") {
		path = "./" + path // or the compiler would take it for options
	}
	return slices.Concat(s.Compiler, s.Flags.Compile, more, []string{path})
}
