package unity

import (
	"fmt"
	"slices"
	"strings"
)

// introduced are functions that compilers call though the source does not.
var introduced = strings.Fields(`memcpy memmove memset memcmp bcmp bzero memchr mempcpy strlen strnlen strcpy stpcpy strncpy strchr strcmp
	puts putchar fputs fputc fwrite malloc calloc sincos sincosf sincosl cexp sqrt sqrtf cbrt exp exp2 exp2f exp10 ldexp ldexpf fma fmaf`)

// symbols returns the symbols that the use of an external may come to mean. A static of such a name would catch it.
func (e *entity) symbols() []string {
	if !e.function {
		return []string{e.text, e.label}
	}
	text := strings.TrimPrefix(e.text, "__builtin_")
	if e.definition != nil && !e.inlineOnly {
		return []string{text, e.label}
	}
	return []string{e.text, e.label, text, text + "f"} // floor of a float becomes floorf
}

// chooseNames sets every entity's final name. If a pinned name is taken, it sets that unit aside and reports false.
func chooseNames(units []*unit) bool {
	taken, types := map[name]bool{}, map[name][]*unit{}
	var all []*entity
	for _, u := range units {
		for _, e := range u.entities {
			e.final = ""
			switch all = append(all, e); e.kind {
			case external:
				for _, text := range e.symbols() {
					taken[name{text: text}] = true
				}
			case typeLike:
				types[e.name] = append(types[e.name], u)
			case internal:
			}
		}
	}
	for _, e := range all {
		if c := e.class(); e.pinned != "" && e.kind != external && c.final == "" {
			if taken[e.name] {
				e.unit.separate = fmt.Sprintf("another file also uses the name %s, which cannot be changed at %s", e.text, e.pinned)
				return false
			}
			c.final, taken[e.name] = e.text, true
		}
	}
	spelled := map[string]bool{}
	for _, u := range units {
		for _, n := range u.unbound {
			taken[n] = taken[n] || n.tag || slices.ContainsFunc(types[n], func(other *unit) bool { return other != u })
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
