package verify

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"unicode"

	"github.com/troika/troika/abi"
)

const (
	troika  = "github.com/troika/troika"
	thisOne = troika + "/internal/runtime/verify"
)

// locate returns the folder that a package of o was built from, or "".
func locate(o *abi.Origin, pkg abi.Package) string {
	own := o.Packages[0]
	if pkg == own {
		return filepath.Dir(o.File)
	}
	root := above(filepath.Dir(o.File), own.Path, own.Module)
	_, self, _, _ := runtime.Caller(0)
	troikaRoot := above(filepath.Dir(self), thisOne, troika)
	switch pkg.Module {
	case own.Module:
	case troika:
		root = troikaRoot
	default:
		root = moduleRoot(pkg.Module, root, troikaRoot)
	}
	if root == "" {
		return ""
	}
	return filepath.Join(root, strings.TrimPrefix(pkg.Path, pkg.Module))
}

// above returns the folder of the import path parent, given that of a path below it.
func above(dir, path, parent string) string {
	for range strings.Count(strings.TrimPrefix(path, parent), "/") {
		dir = filepath.Dir(dir)
	}
	return dir
}

// moduleRoot returns the folder of a third module, given the kernel's and Troika's, or "".
func moduleRoot(module, ownRoot, troikaRoot string) string {
	shelf := above(troikaRoot, "/"+troika, "") // the vendor folder or the module cache, if Troika is in one
	if filepath.Base(shelf) == "vendor" && !strings.Contains(filepath.Base(troikaRoot), "@") {
		if dir := filepath.Join(shelf, module); isDir(dir) {
			return dir
		}
	}
	for _, dep := range buildInfo().Deps {
		if dep.Path != module {
			continue
		}
		if dep = cmp.Or(dep.Replace, dep); strings.HasPrefix(dep.Version, "v") {
			if !strings.Contains(filepath.Base(troikaRoot), "@") {
				shelf = moduleCache()
			}
			return filepath.Join(shelf, escape(dep.Path+"@"+dep.Version))
		}
	}
	// It is in a folder that a go.work or a go.mod names: the program's own, or failing that the kernel's.
	for _, start := range []string{mainDir(), ownRoot} {
		for _, name := range []string{"go.work", "go.mod"} {
			if dir := namedIn(nearest(start, name), module); dir != "" {
				return dir
			}
		}
	}
	return ""
}

func isDir(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.IsDir()
}

func moduleCache() string {
	home, _ := os.UserHomeDir()
	first, _, _ := strings.Cut(os.Getenv("GOPATH"), string(filepath.ListSeparator))
	return cmp.Or(os.Getenv("GOMODCACHE"), filepath.Join(cmp.Or(first, filepath.Join(home, "go")), "pkg", "mod"))
}

// escape spells a module as the module cache does.
func escape(name string) string {
	var b strings.Builder
	for _, r := range name {
		if unicode.IsUpper(r) {
			b.WriteByte('!')
		}
		b.WriteRune(unicode.ToLower(r))
	}
	return b.String()
}

// mainDir returns the folder of package main if that is among the callers, and otherwise "".
func mainDir() string {
	pcs := make([]uintptr, 64)
	frames := runtime.CallersFrames(pcs[:runtime.Callers(1, pcs)])
	for frame, more := frames.Next(); more; frame, more = frames.Next() {
		if strings.HasPrefix(frame.Function, "main.") && filepath.IsAbs(frame.File) {
			return filepath.Dir(frame.File)
		}
	}
	return ""
}

// nearest returns the file of a name in dir or the closest folder above, or "".
func nearest(dir, name string) string {
	for ; dir != "" && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
			return filepath.Join(dir, name)
		}
	}
	return ""
}

// namedIn returns the folder of a module that a go.work or go.mod uses or replaces, or "".
func namedIn(file, module string) string {
	if info, err := os.Stat(file); err != nil || info.ModTime().After(thisBuild().Time) {
		return ""
	}
	if filepath.Base(file) == "go.work" && !usesWorkspace(module) {
		return ""
	}
	for _, words := range directives(file) {
		dir := words[len(words)-1]
		if strings.HasPrefix(dir, ".") {
			dir = filepath.Join(filepath.Dir(file), dir)
		}
		if !filepath.IsAbs(dir) {
			continue
		}
		for _, words := range directives(filepath.Join(dir, "go.mod")) {
			if words[0] == "module" && words[len(words)-1] == module {
				return dir
			}
		}
	}
	return ""
}

// usesWorkspace reports whether a go.work may have supplied a module. The program
// may have been built with GOWORK=off, and then names the go.mod's replacement.
func usesWorkspace(module string) bool {
	for _, dep := range buildInfo().Deps {
		if dep.Path == module {
			return dep.Replace == nil
		}
	}
	return true
}

// directives returns the words of each line of a go.work or go.mod.
func directives(file string) (lines [][]string) {
	text, _ := os.ReadFile(file) // then it names nothing
	for line := range strings.Lines(string(text)) {
		line, _, _ = strings.Cut(line, "//")
		line, quoted, isQuoted := strings.Cut(strings.TrimSuffix(strings.TrimSpace(line), `"`), `"`)
		if words := strings.Fields(line); isQuoted {
			lines = append(lines, append(words, quoted[strings.LastIndex(quoted, `"`)+1:]))
		} else if len(words) > 0 {
			lines = append(lines, words)
		}
	}
	return lines
}
