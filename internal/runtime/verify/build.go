package verify

import (
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/troika/troika/internal/compiler/decls/digest"
)

var started = time.Now()

var buildInfo = sync.OnceValue(func() *debug.BuildInfo {
	if info, ok := debug.ReadBuildInfo(); ok {
		return info
	}
	return &debug.BuildInfo{}
})

var thisBuild = sync.OnceValue(func() digest.Build { return digest.Build{Time: builtAt(), Tag: hasTag} })

// builtAt returns a time at which the source was as the program has it, or the zero time.
func builtAt() time.Time {
	name, err := os.Executable()
	if err != nil {
		return time.Time{}
	}
	// "go run" keeps executables in folders named by a SHA-256, and has just
	// compared the source with that of the one that it starts.
	if hash, cached := strings.CutSuffix(filepath.Base(filepath.Dir(name)), "-d"); cached && len(hash) == 64 {
		return started
	}
	info, err := os.Stat("/proc/self/exe") // the file may have been replaced
	if err != nil {
		info, err = os.Stat(name)
	}
	if err != nil {
		return time.Time{}
	}
	if info.ModTime().After(started) {
		return started
	}
	return info.ModTime()
}

func hasTag(tag string) bool { return slices.Contains(buildTags(), tag) }

// buildTags returns the tags that the program was built with.
var buildTags = sync.OnceValue(func() []string {
	tags := []string{runtime.GOOS, runtime.GOARCH, runtime.Compiler}
	if runtime.GOOS != "windows" {
		tags = append(tags, "unix")
	}
	_, release, _ := strings.Cut(runtime.Version(), "go1.")
	minor, _ := strconv.Atoi(release[:len(release)-len(strings.TrimLeft(release, "0123456789"))])
	for n := range minor {
		tags = append(tags, "go1."+strconv.Itoa(n+1))
	}
	for _, s := range buildInfo().Settings {
		switch {
		case s.Key == "-tags":
			tags = append(tags, strings.Split(s.Value, ",")...)
		case s.Key == "-race", s.Key == "-msan", s.Key == "-asan":
			tags = append(tags, s.Key[1:])
		case s.Key == "CGO_ENABLED" && s.Value == "1":
			tags = append(tags, "cgo")
		case s.Key == "GOEXPERIMENT":
			for name := range strings.SplitSeq(s.Value, ",") {
				tags = append(tags, "goexperiment."+name)
			}
		case s.Key == "GOAMD64":
			for level := '1'; "v"+string(level) <= s.Value; level++ {
				tags = append(tags, "amd64.v"+string(level))
			}
		case s.Key == "GOARM64":
			tags = append(tags, "arm64.v8.0", "arm64."+strings.Split(s.Value, ",")[0])
		}
	}
	return tags
})
