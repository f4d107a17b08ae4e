package unity

import (
	"cmp"
	"fmt"
	"strings"
)

// A linkerList is one that the linker builds in the order of the files: the constructors
// or destructors of one priority, or the variables in a named section.
type linkerList struct{ attribute, argument string }

func runsByItself(attribute string) bool {
	return attribute == "constructor" || attribute == "destructor"
}

// findLists notes the lists that u adds to.
func (u *unit) findLists() {
	seen := map[*decl]bool{}
	for _, e := range u.entities {
		if e.kind == typeLike || e.definition == nil {
			continue
		}
		for _, d := range e.decls {
			for i := d.first; i <= d.last && !seen[d]; i++ {
				attribute, placesCode := u.tokens[i].attribute(), e.function && (d.body == 0 || i < d.body)
				if runsByItself(attribute) || attribute == "section" && !placesCode {
					u.lists = append(u.lists, linkerList{attribute, u.argument(i)})
				}
			}
			seen[d] = true
		}
	}
}

// separateByLinkOrder sets aside the units whose place in a list would change, given that the merged unit
// is linked first. Gcc may reverse a unit's variables, so only one unit's part of a section can be merged.
// It reports whether it set any aside.
func separateByLinkOrder(units []*unit) (changed bool) {
	before := map[linkerList]*unit{} // a unit that the rest of the list must follow
	var unread *unit                 // which may add to any list
	for _, u := range units {
		if u.byName == nil {
			unread = u
		}
		for _, list := range u.lists {
			if other := cmp.Or(before[list], unread); other != nil && u.separate == "" {
				u.separate = fmt.Sprintf("it uses the attribute %s, and only the linker keeps that in order after %s",
					strings.TrimSpace(list.attribute+" "+list.argument), other.Path)
				changed = true
			}
		}
		for _, list := range u.lists {
			if u.separate != "" || !runsByItself(list.attribute) {
				before[list] = u
			}
		}
	}
	return changed
}

// inOrderMacro is an attribute that keeps constructors in the order of the text, as clang does anyway.
const inOrderMacro = "#ifdef __clang__\n#define TROIKA_IN_ORDER __used__\n#else\n#define TROIKA_IN_ORDER __no_reorder__\n#endif\n"

// inOrder returns the text for the attribute at i, with that one added if it makes a function run by itself.
func (u *unit) inOrder(i int) string {
	switch t := &u.tokens[i]; {
	case !runsByItself(t.attribute()):
		return t.text
	case u.tokens[i-1].text == ":":
		return "TROIKA_IN_ORDER, gnu::" + t.text
	default:
		return "TROIKA_IN_ORDER, " + t.text
	}
}
