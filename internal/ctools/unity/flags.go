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
	// loose is the rest of Code.
	loose []string
	// language is the value of -x.
	language string
}

var (
	preprocessorWithValue = []string{"-D", "-U", "-I", "-include", "-imacros", "-isystem", "-iquote", "-idirafter",
		"-iprefix", "-iwithprefix", "-iwithprefixbefore", "-Xpreprocessor", "-x", "-include-pch", "-iframework",
		"--include", "--imacros", "--include-directory", "--define-macro", "--undefine-macro"}
	linkerWithValue = []string{"-l", "-L", "-Xlinker", "-framework", "-T", "-z", "-u"}
	outputWithValue = []string{"-o", "-MF", "-MT", "-MQ", "-MJ", "--output", "--serialize-diagnostics"}
	codeWithValue   = []string{"--param", "-target", "-arch", "-isysroot", "--sysroot", "-Xclang", "-mllvm", "-Xassembler", "-B"}
	withValue       = slices.Concat(preprocessorWithValue, linkerWithValue, outputWithValue, codeWithValue)

	standardFlags = []string{"-std=", "--std=", "-ansi"}
	picFlags      = []string{"-fpie", "-fPIE", "-fpic", "-fPIC"} // weakest first
	// looseFlags start the flags that files may differ in and still be merged.
	looseFlags = slices.Concat(standardFlags, picFlags, []string{"-O", "-g", "-W", "-w", "-pedantic", "-pipe", "-pthread", "-flto",
		"-fdiagnostics", "-fcolor", "-fmessage-length", "-fdebug-prefix-map", "-ffile-prefix-map", "-fmacro-prefix-map", "-frandom-seed"})
)

func hasPrefix(s string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(s, p) })
}

// SortFlags sorts args. It drops those that choose what the compiler writes, such as -c, -o and -MD.
func SortFlags(args []string) Flags {
	var f Flags
	fast := slices.Contains(args, "-Ofast") // which has -ffast-math in it
	for len(args) > 0 {
		flag, n := args[0], 1
		switch {
		case flag == "-Xclang" && len(args) > 3 && hasPrefix(args[1], "-include"): // as CMake names a precompiled header
			flag, n = args[1], 4
		case slices.Contains(withValue, flag):
			n = min(2, len(args))
		}
		words := args[:n]
		args = args[n:]
		switch {
		case slices.Contains([]string{"-c", "-S", "-E", "-P", "-C", "-CC", "-dD", "-dM", "-fsyntax-only", "--"}, flag),
			flag == "-include-pch" && n == 4, // it may not be built yet, and the header itself is named as well
			hasPrefix(flag, "-M", "-Wp,-M", "-save-temps") || hasPrefix(flag, outputWithValue...):
		case hasPrefix(flag, "-undef", "-nostdinc", "-Wp,", "-finput-charset") || hasPrefix(flag, preprocessorWithValue...):
			f.Compile = append(f.Compile, words...)
			if language, ok := strings.CutPrefix(strings.Join(words, ""), "-x"); ok {
				f.language = language
			}
		case hasPrefix(flag, "-Wl,", "-static", "-shared", "-rdynamic", "-pie", "-no-pie", "-fuse-ld") || hasPrefix(flag, linkerWithValue...),
			!hasPrefix(flag, "-", "@"):
			f.Link = append(f.Link, words...)
		default:
			f.Compile = append(f.Compile, words...)
			f.Code = append(f.Code, words...)
			if !hasPrefix(flag, looseFlags...) || hasPrefix(flag, "-Wa,") || fast && hasPrefix(flag, "-O") {
				f.meaning = append(f.meaning, words...)
			} else {
				f.loose = append(f.loose, flag)
			}
		}
	}
	return f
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

// isC reports whether the compiler reads the file as C that is still to be preprocessed.
func (s Source) isC() bool {
	if language := s.Flags.language; language != "" && language != "none" {
		return language == "c"
	}
	return filepath.Ext(s.Path) == ".c" && !slices.ContainsFunc(s.Compiler, func(word string) bool { return strings.Contains(filepath.Base(word), "++") })
}

// Command returns the compiler's command line for the file. It runs in s.Dir.
func (s Source) Command(more ...string) []string {
	path := s.Path
	if hasPrefix(path, "-", "@") {
		path = "./" + path // or the compiler would take it for options
	}
	return slices.Concat(s.Compiler, s.Flags.Compile, more, []string{path})
}
