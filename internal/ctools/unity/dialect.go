package unity

import (
	"fmt"
	"slices"
	"strings"
)

// editions are those of C, oldest first. The empty one is the compiler's default.
var editions = []string{"89", "99", "11", "17", "", "2x", "2y"}

// standard returns the edition that f asks for, as an index, and whether it is without GNU's extensions.
func (f Flags) standard() (edition int, iso bool) {
	flag := f.last(standardFlags...)
	year := strings.NewReplacer("-ansi", "89", "199409", "89", "90", "89", "9x", "99", "1x", "11", "18", "17", "23", "2x").Replace(flag[max(0, len(flag)-6):])
	edition = slices.IndexFunc(editions, func(e string) bool { return e != "" && strings.HasSuffix(year, e) })
	if edition < 0 {
		edition = slices.Index(editions, "")
	}
	return edition, flag != "" && !strings.Contains(flag, "gnu")
}

// gnuInline reports whether "inline" has its meaning from before C99.
func (f Flags) gnuInline() bool {
	edition, _ := f.standard()
	return edition == 0 || slices.Contains(f.meaning, "-fgnu89-inline")
}

// last returns the last of the loose flags that has one of the prefixes, or "".
func (f Flags) last(prefixes ...string) string {
	for _, flag := range slices.Backward(f.loose) {
		if hasPrefix(flag, prefixes...) {
			return flag
		}
	}
	return ""
}

// commonest returns the key that most units have, the earliest to get there if there is a tie. Empty keys do not count.
func commonest(units []*unit, key func(*unit) string) (best string) {
	count := map[string]int{}
	for _, u := range units {
		if k := key(u); k != "" {
			if count[k]++; count[k] > count[best] {
				best = k
			}
		}
	}
	return best
}

func (u *unit) level() string { return u.Flags.last("-O") }

// dialect returns the part of u's command on which merged files must agree.
func (u *unit) dialect() string {
	words := slices.Concat(u.Compiler, u.Flags.meaning)
	if edition, _ := u.Flags.standard(); edition == 0 {
		words = append(words, u.Flags.last(standardFlags...))
	}
	return strings.Join(words, " ")
}

func (u *unit) extended() bool {
	_, iso := u.Flags.standard()
	return !iso
}

// separateByFlags keeps the largest group of units whose flags give C the same meaning.
func separateByFlags(units []*unit) {
	best := commonest(mergeable(units), (*unit).dialect)
	for _, u := range mergeable(units) {
		if u.dialect() != best {
			u.separate = fmt.Sprintf("it is compiled with %q and the merged files with %q", u.dialect(), best)
		}
	}
	units = mergeable(units)
	level, extended := commonest(units, (*unit).level), slices.ContainsFunc(units, (*unit).extended)
	for _, u := range units {
		switch {
		case u.level() == "-O0" && level != "-O0":
			u.separate = "it is compiled with -O0 and the merged files with " + level
		case extended && !u.extended() && u.usesFloats():
			u.separate = fmt.Sprintf("its floating point may round differently without %s, which the merged files lack", u.Flags.last(standardFlags...))
		}
	}
}

// usesFloats reports whether the text to be merged has a floating type or constant.
func (u *unit) usesFloats() bool {
	return slices.ContainsFunc(u.decls, func(d *decl) bool {
		return d.live && slices.ContainsFunc(u.tokens[d.first:d.last+1], func(t token) bool {
			return t.text == "float" || t.text == "double" || strings.HasPrefix(t.text, "_Float") || t.kind == number && strings.Contains(t.text, ".")
		})
	})
}

// commonFlags returns the flags for the text that is merged from units of one dialect.
func commonFlags(units []*unit) []string {
	if len(units) == 0 {
		return nil
	}
	flags := []string{commonest(units, (*unit).level), commonStandard(units), commonPIC(units)}
	for _, u := range units {
		for _, flag := range u.Flags.loose {
			// Expanded macros and system headers draw warnings that the sources did not, so none is asked for.
			warns := hasPrefix(flag, "-W", "-pedantic") && !hasPrefix(flag, "-Wno-")
			if !warns && !hasPrefix(flag, "-O") && !hasPrefix(flag, standardFlags...) && !hasPrefix(flag, picFlags...) && !slices.Contains(flags, flag) {
				flags = append(flags, flag)
			}
		}
	}
	return append(slices.DeleteFunc(flags, func(flag string) bool { return flag == "" }), units[0].Flags.meaning...)
}

// commonStandard returns the flag for the newest edition among units, with GNU's extensions if any has them.
func commonStandard(units []*unit) string {
	newest, flag, agree := 0, units[0].Flags.last(standardFlags...), true
	for _, u := range units {
		edition, _ := u.Flags.standard()
		newest, agree = max(newest, edition), agree && u.Flags.last(standardFlags...) == flag
	}
	switch {
	case agree:
		return flag
	case editions[newest] == "":
		return ""
	case slices.ContainsFunc(units, (*unit).extended):
		return "-std=gnu" + editions[newest]
	}
	return "-std=c" + editions[newest]
}

// commonPIC returns the weakest of the units' demands for position independence. What links with the
// code of an executable is an executable, and there the stronger ones only cost time.
func commonPIC(units []*unit) string {
	weakest := len(picFlags) - 1
	for _, u := range units {
		weakest = min(weakest, slices.Index(picFlags, u.Flags.last(picFlags...)))
	}
	if weakest < 0 {
		return ""
	}
	return picFlags[weakest]
}
