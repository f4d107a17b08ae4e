package unity

import (
	"fmt"
	"slices"
	"strings"
)

// externals returns the units' external entities by name, and those names in order.
func externals(units []*unit) (byName map[string][]*entity, order []string) {
	byName = map[string][]*entity{}
	for _, u := range units {
		for _, e := range u.entities {
			if e.kind == external {
				if byName[e.text] == nil {
					order = append(order, e.text)
				}
				byName[e.text] = append(byName[e.text], e)
			}
		}
	}
	return byName, order
}

func (e *entity) definesSymbol() bool { return e.definition != nil && !e.inlineOnly }

// checkExternals finds symbols that are defined twice, and settles what the compiler would not complain of.
func checkExternals(units []*unit) error {
	byName, order := externals(units)
	for _, text := range order {
		all := byName[text]
		var definer, declarer *entity
		for _, e := range all {
			if len(e.sites) > 0 && (declarer == nil || e.label == "") {
				declarer = e
			}
			common := e.tentative && slices.Contains(e.unit.Flags.Code, "-fcommon")
			if !e.definesSymbol() || e.weak || common {
				continue
			}
			if definer != nil && definer.label == e.label {
				return fmt.Errorf("%w: %s, at %s (compiling %s) and at %s (compiling %s); make one static or extern, rename it, or leave one of the files out",
					ErrDuplicate, text, definer.where(), definer.unit.Path, e.where(), e.unit.Path)
			}
			definer = e
		}
		if definer != nil {
			declarer = definer
		}
		for _, e := range all {
			switch {
			case e == declarer || declarer == nil:
			case len(e.sites) == 0 && !e.function && e.pinned == "":
				e.unit.separate = "it uses " + text + " without declaring it"
			case definer != nil && e.weak && e.definition != nil && e.function:
				e.unit.separate = fmt.Sprintf("%s overrides its weak definition of %s, which only the linker can do", definer.where(), text)
			case definer != nil && e.inlineOnly && e.definition.digest != definer.definition.digest && !e.unit.hasAttribute(e.definition, "gnu_inline"):
				e.unit.separate = fmt.Sprintf("its inline %s differs from the definition at %s", text, definer.where())
			case e.label != declarer.label:
				e.aliased = true
			}
		}
	}
	return nil
}

// alias gives private names to declarations of the function text, so that u's no longer meets the
// others. The symbol stays the same, and calls go through it as they did between files.
// It reports whether there was anything left to do.
func alias(units []*unit, u *unit, text string) (changed bool) {
	byName, _ := externals(units)
	all, own := byName[text], u.byName[name{text: text}]
	// The compiler knows by their names that these return twice or work on the caller's frame.
	special := strings.Contains(text, "setjmp") || hasPrefix(text, "vfork", "alloca", "getcontext", "__builtin")
	if special || !slices.Contains(all, own) || !slices.ContainsFunc(all, func(e *entity) bool { return len(e.sites) > 0 }) ||
		slices.ContainsFunc(all, func(e *entity) bool { return !e.function }) {
		return false
	}
	for _, e := range all {
		canBeLabelled := e.definition == nil || e.inlineOnly && e.decls[0] != e.definition
		if !e.aliased && canBeLabelled && (e == own || own.definition != nil) {
			e.aliased, changed = true, true
		}
	}
	return changed
}

// introduced are functions that compilers call though the source does not. A static one would catch those calls.
var introduced = strings.Fields("memcpy memmove memset memcmp bcmp strlen strcpy stpcpy strchr puts putchar fputs fputc fwrite calloc sincos sincosf")

// chooseNames sets every entity's final name. If a pinned name is taken, it sets that unit aside and reports false.
func chooseNames(units []*unit) bool {
	taken := map[name]bool{}
	var all []*entity
	for _, u := range units {
		for _, e := range u.entities {
			e.final = ""
			if all = append(all, e); e.kind == external {
				taken[e.name] = true
			}
		}
	}
	for _, e := range all {
		if c := e.class(); e.pinned != "" && e.kind != external && c.final == "" {
			if taken[e.name] {
				e.unit.separate = fmt.Sprintf("another file also uses the name %s, which the pragma, attribute or assembler at %s spells out", e.text, e.pinned)
				return false
			}
			c.final, taken[e.name] = e.text, true
		}
	}
	spelled := map[string]bool{}
	for _, u := range units {
		for _, n := range u.unbound {
			taken[n] = taken[n] || n.tag || slices.ContainsFunc(units, func(other *unit) bool {
				e := other.byName[n]
				return other != u && e != nil && e.kind == typeLike
			})
		}
		for _, t := range u.tokens {
			if t.kind == identifier && strings.Contains(t.text[1:], "__") {
				spelled[t.text] = true
			}
		}
	}
	for _, text := range introduced {
		taken[name{text: text}] = true
	}

	copies := map[string]int{}
	for _, e := range all {
		c := e.class()
		switch {
		case c.final != "":
		case e.kind == external && !e.aliased, !taken[e.name]:
			c.final, taken[e.name] = e.text, true
		default:
			for c.final == "" || spelled[c.final] {
				copies[e.text]++
				c.final = fmt.Sprintf("%s__%d", e.text, copies[e.text]+1)
			}
		}
		e.final = c.final
	}
	return true
}
