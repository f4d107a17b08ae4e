package remote

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
)

// build is what tells one version of a program from another.
type build struct {
	Protocol int
	Stated   string // by the program, in place of all below
	Program  string
	Release  string            // the main module's version or commit
	Edited   bool              // the source may differ from Release
	Modules  map[string]string // the versions of those that it links
	Settings string            // the compiler, the platform and the flags
	Digest   string            // of the executable, if Edited
}

func thisBuild(stated string) build {
	if stated != "" {
		return build{Protocol: protocol, Stated: stated}
	}
	return stampedBuild()
}

var stampedBuild = sync.OnceValue(func() build {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		info = &debug.BuildInfo{GoVersion: runtime.Version()}
	}
	b := describe(info)
	if b.Edited {
		b.Digest = executableDigest()
	}
	return b
})

func describe(info *debug.BuildInfo) build {
	const unversioned = "(devel)"
	b := build{Protocol: protocol, Program: info.Path, Modules: map[string]string{}, Settings: info.GoVersion}
	if info.Main.Version != unversioned {
		b.Release, b.Edited = strings.CutSuffix(info.Main.Version, "+dirty")
	}
	for _, s := range info.Settings {
		switch {
		case s.Key == "vcs.revision": // a clone that lacks the tags gives the same commit another version
			b.Release = s.Value
		case s.Key == "vcs.modified":
			b.Edited = b.Edited || s.Value == "true"
		case s.Key != "-ldflags" && !strings.HasPrefix(s.Key, "vcs"): // -ldflags may set variables
			b.Settings += " " + s.Key + "=" + s.Value
		}
	}
	for _, m := range info.Deps {
		if version := cmp.Or(m.Replace, m).Version; version == "" || version == unversioned {
			b.Edited = true // it is a folder
		} else {
			b.Modules[m.Path] = version
		}
	}
	b.Edited = b.Edited || b.Release == ""
	return b
}

// executableDigest returns "" if the executable cannot be read.
func executableDigest() string {
	file, err := os.Open("/proc/self/exe") // which is still this program after a rebuild
	if err != nil {
		path, _ := os.Executable()
		if file, err = os.Open(path); err != nil {
			return ""
		}
	}
	defer file.Close()
	h := sha256.New()
	if _, err := io.Copy(h, file); err != nil {
		return ""
	}
	return fmt.Sprintf("%x", h.Sum(nil)[:8])
}

// admit returns how a machine's build differs from the coordinator's, which is b.
// If it does not seem to, sure says whether that could be shown.
func (b build) admit(machine build) (sure bool, err error) {
	differ := func(what string, theirs, ours any) error {
		return fmt.Errorf("it has %s %q and the coordinator has %q; run the same version of the program on both", what, fmt.Sprint(theirs), fmt.Sprint(ours))
	}
	switch {
	case machine.Protocol != b.Protocol:
		return false, differ("protocol", machine.Protocol, b.Protocol)
	case machine.Stated != b.Stated:
		return false, differ("version", machine.Stated, b.Stated)
	case machine.Program != b.Program:
		return false, differ("program", machine.Program, b.Program)
	case machine.Release != b.Release && machine.Release != "" && b.Release != "":
		return false, differ("version", machine.Release, b.Release)
	}
	for _, path := range slices.Sorted(maps.Keys(b.Modules)) {
		if version, linked := machine.Modules[path]; linked && version != b.Modules[path] { // platforms link different ones
			return false, differ(path, version, b.Modules[path])
		}
	}
	switch {
	case !machine.Edited && !b.Edited:
		return true, nil
	case machine.Release != "" && b.Release != "" && machine.Edited != b.Edited:
		return false, differ("version", machine.label(), b.label())
	case machine.Settings != b.Settings || machine.Digest == "" || b.Digest == "":
		return false, nil
	case machine.Digest != b.Digest:
		return false, fmt.Errorf("%w: copy one executable, or build both from a commit with no edits", differ("executable", machine.Digest, b.Digest))
	}
	return true, nil
}

func (b build) label() string {
	if b.Edited {
		return b.Release + " with edits"
	}
	return b.Release
}
