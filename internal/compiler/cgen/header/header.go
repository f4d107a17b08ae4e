// Package header cuts the C library of the CPU loops down to what some code uses.
//
// A cgo package cannot include a file from another module, so generated code
// has to carry its own definitions.
package header

import (
	"fmt"
	"slices"
	"strings"
)

// Library is parsed C. It never changes, so threads may share it.
type Library struct{ layers [][]*item }

// Parse reads a library's layers, each of which neither mentions nor pastes together
// a name that a later one defines.
func Parse(layers ...string) *Library {
	l := &Library{}
	for _, src := range layers {
		l.layers = append(l.layers, parse(src))
	}
	markVarying(slices.Concat(l.layers...))
	return l
}

// markVarying finds the items that depend on TK_BYTES. A macro that only mentions it is the same
// text each time, but passes the dependence on to the declarations that use it.
func markVarying(items []*item) {
	var mark func(items []*item, inside bool)
	mark = func(items []*item, inside bool) {
		for _, it := range items {
			it.varies = inside || slices.ContainsFunc(it.branches, func(b branch) bool { return strings.Contains(b.directive, "TK_BYTES") })
			for _, b := range it.branches {
				mark(b.items, it.varies)
			}
		}
	}
	mark(items, false)
	// A call of a function for another instruction set would make its caller spill more registers.
	depends := map[string]bool{"TK_BYTES": true, "noinline": true}
	settle(leaves(items), func(it *item) bool {
		if !it.varies && !slices.ContainsFunc(it.words, func(w string) bool { return depends[w] }) {
			return false
		}
		it.varies = it.varies || it.isDeclaration()
		for _, name := range it.names {
			depends[name] = true
		}
		return true
	})
}

// settle offers the items to take, again and again, until it takes no more of them.
func settle(items []*item, take func(*item) bool) {
	for before := -1; before != len(items); {
		before, items = len(items), slices.DeleteFunc(items, take)
	}
}

// For returns the definitions that code needs. One translation unit may include them once for each
// value of TK_BYTES. Macros are then defined again, and declarations that differ are named by TK_ISA,
// which the library must define.
func (l *Library) For(code string) string {
	seen, kept := &mentions{words: map[string]bool{"TK_ISA": true}, arguments: map[string]bool{}}, map[*item]bool{}
	seen.add(code)
	for _, layer := range slices.Backward(l.layers) {
		seen.addConditions(layer)
		settle(leaves(layer), func(it *item) bool {
			if kept[it] = len(it.names) == 0 || slices.ContainsFunc(it.names, seen.has); kept[it] {
				seen.add(it.text)
			}
			return kept[it]
		})
	}
	all := slices.Concat(l.layers...)
	once := write(all, func(it *item) bool { return kept[it] && !it.varies })
	each := write(all, func(it *item) bool { return kept[it] && it.varies })
	return "#ifndef TK_LIBRARY\n#define TK_LIBRARY\n" + once + "#endif\n" + each
}

func (m *mentions) addConditions(items []*item) {
	for _, it := range items {
		for _, b := range it.branches {
			m.add(b.directive)
			m.addConditions(b.items)
		}
	}
}

// write returns the wanted items, and the conditionals round them.
func write(items []*item, wanted func(*item) bool) string {
	var b strings.Builder
	for _, it := range items {
		if it.branches != nil {
			b.WriteString(writeConditional(it.branches, wanted))
		} else if wanted(it) {
			if it.varies && it.isDeclaration() {
				for _, name := range it.names {
					fmt.Fprintf(&b, "#define %s TK_ISA(%[1]s)\n", name)
				}
			}
			b.WriteString(it.text + "\n")
		}
	}
	return b.String()
}

func writeConditional(branches []branch, wanted func(*item) bool) (text string) {
	for _, b := range slices.Backward(branches) {
		if body := write(b.items, wanted); body != "" || text != "" {
			text = b.directive + "\n" + body + text
		}
	}
	if text == "" {
		return ""
	}
	return text + "#endif\n"
}
