package cflags

import (
	"maps"
	"slices"
	"strings"
)

// A knob is a set of flags of which a build uses at most one.
type knob struct {
	name   string
	values []string // each is one or more arguments, separated by spaces
	// weight is the prior belief that it matters, against 1 for an ordinary flag.
	// It is 0 for a major knob, which is tried by itself.
	weight float64
}

// Knobs that the search knows by name. The last two are steps of the build and not flags.
const (
	level    = "level"
	arch     = "march"
	lto      = "lto"
	contract = "fp-contract"
	fastMath = "fast-math"
	merged   = "unity"
	profiled = "pgo"
)

// A config holds the value of each knob that is set. The empty config is the -O2 build.
type config map[string]string

// A move sets one knob, or unsets it if the value is empty.
type move struct{ Knob, Value string }

func (c config) with(moves ...move) config {
	next := config{}
	maps.Copy(next, c)
	for _, m := range moves {
		if next[m.Knob] = m.Value; m.Value == "" {
			delete(next, m.Knob)
		}
	}
	return next
}

// only returns c without the knobs that are not named.
func (c config) only(names ...string) config {
	next := c.with()
	maps.DeleteFunc(next, func(name, _ string) bool { return !slices.Contains(names, name) })
	return next
}

// flags returns the compiler's arguments for c, the level first.
func (c config) flags() []string {
	flags := []string{"-O2"}
	if c[level] != "" {
		flags[0] = c[level]
	}
	leading := []string{arch, lto}
	rest := slices.DeleteFunc(slices.Sorted(maps.Keys(c)), func(name string) bool {
		return name == level || name == merged || name == profiled || slices.Contains(leading, name)
	})
	for _, name := range append(leading, rest...) {
		flags = append(flags, strings.Fields(c[name])...)
	}
	return flags
}

func (c config) String() string {
	text := strings.Join(c.flags(), " ")
	for _, step := range []string{merged, profiled} {
		if c[step] != "" {
			text += " +" + step
		}
	}
	return text
}

// stem returns what a flag is about: "unroll-loops" for -fno-unroll-loops, "march" for -march=native.
func stem(flag string) string {
	flag, _, _ = strings.Cut(strings.TrimPrefix(flag, "--param="), "=")
	return strings.TrimLeft(strings.TrimPrefix(strings.TrimPrefix(flag, "-f"), "no-"), "-")
}

func containsAny(s string, parts []string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(s, part) })
}
