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

// strong reports whether e defines its symbol in the way that allows no other definition.
func (e *entity) strong() bool {
	return e.definition != nil && !e.inlineOnly && !e.weak && (!e.common || !e.tentative)
}

func (e *entity) merged() bool { return e != nil && e.unit.separate == "" }

// checkDuplicates finds a symbol that is defined twice.
func checkDuplicates(units []*unit) error {
	definers := map[[2]string]*entity{}
	for _, u := range units {
		for _, e := range u.entities {
			if e.kind != external || !e.strong() {
				continue
			}
			key := [2]string{e.text, e.label}
			if first := definers[key]; first != nil {
				return fmt.Errorf("%w: %s, at %s (compiling %s) and at %s (compiling %s); make one static or extern, rename it, or name only the files of one program",
					ErrDuplicate, e.text, first.where(), first.unit.Path, e.where(), u.Path)
			}
			definers[key] = e
		}
	}
	return nil
}

// A symbol is what all the units, merged or not, say about one external name. Any field may be nil.
type symbol struct {
	definer  *entity
	declarer *entity // the one whose name in assembler goes with the plain name
	weak     *entity // the weak definition that the linker meets first
	inline   *entity // a body in the merged text that defines no symbol
}

func summarise(all []*entity) (s symbol) {
	for _, e := range all {
		if len(e.sites) > 0 && (s.declarer == nil || e.label == "") {
			s.declarer = e
		}
		switch {
		case e.strong() && (s.definer == nil || e.label == ""):
			s.definer = e
		case e.inlineOnly && e.merged():
			s.inline = e
		case e.weak && e.definition != nil && s.weak == nil:
			s.weak = e
		}
	}
	if s.definer != nil {
		s.declarer = s.definer
	}
	return s
}

// reconcile settles the disagreements about externals that the compiler would not complain of.
// It reports whether it set any unit aside, after which there may be more.
func reconcile(units []*unit) (changed bool) {
	byName, order := externals(units)
	for _, text := range order {
		s := summarise(byName[text])
		for _, e := range byName[text] {
			if !e.merged() || s.declarer == nil {
				continue
			}
			reason := s.obstacle(e)
			if !e.function && e.label != "" && e.label != text && byName[e.label] != nil {
				reason = fmt.Sprintf("%s at %s is another name for the variable %s", text, e.where(), e.label)
			}
			if reason != "" {
				e.unit.separate, changed = reason, true
			} else if e.label != s.declarer.label || s.promisesMore(e) {
				e.aliased = true
			}
		}
	}
	return changed
}

// obstacle returns why e's unit cannot be merged with the others that use the symbol, or "".
func (s symbol) obstacle(e *entity) string {
	differs := func(inline *entity) bool { return s.definer != nil && !sameBody(inline, s.definer) }
	switch {
	case len(e.sites) == 0 && e.pinned != "":
	case len(e.sites) == 0 && !e.function:
		return "it uses " + e.text + " without declaring it"
	case len(e.sites) == 0 && s.definer != nil && !s.definer.passesForInt():
		return fmt.Sprintf("it calls %s without declaring it, and the definition at %s does not return int", e.text, s.definer.where())
	case e.weak && e.definition != nil && s.definer != nil:
		return fmt.Sprintf("%s overrides its weak definition of %s, which only the linker can do", s.definer.where(), e.text)
	case e.weak && e.definition != nil && s.weak != nil && (!s.weak.merged() || s.weak.definition.digest != e.definition.digest):
		return fmt.Sprintf("the linker must choose between its weak definition of %s and that at %s", e.text, s.weak.where())
	case e.inlineOnly && !e.gnuInline && s.definer.merged() && differs(e):
		return fmt.Sprintf("its inline %s differs from the definition at %s", e.text, s.definer.where())
	case e.inlineOnly || s.inline == nil:
	case !s.inline.gnuInline:
		if !s.definer.merged() {
			return fmt.Sprintf("its declaration of %s would make the inline one at %s a second definition", e.text, s.inline.where())
		}
	// Under GNU's rules the body stands in for a definition that is elsewhere. The system's headers keep the two alike.
	case differs(s.inline), s.definer == nil && !s.inline.unit.tokens[s.inline.definition.last].origin.system:
		return fmt.Sprintf("its %s may differ from the inline one at %s", e.text, s.inline.where())
	}
	return ""
}

// promises are attributes that let the compiler assume things about a function, in its body as well as at calls.
var promises = []string{"nonnull", "returns_nonnull", "const", "pure", "noreturn", "malloc", "leaf", "alloc_size", "assume_aligned"}

// promisesMore reports whether e declares a function with a promise that its definition was not compiled with.
func (s symbol) promisesMore(e *entity) bool {
	return e.function && e.definition == nil && s.definer != nil && !unaliasable(e.text) &&
		slices.ContainsFunc(promises, func(a string) bool { return e.hasAttribute(a) && !s.definer.hasAttribute(a) })
}

func sameBody(a, b *entity) bool {
	body := func(e *entity) []token {
		return e.unit.tokens[max(e.definition.first, e.definition.body):e.definition.last]
	}
	return slices.EqualFunc(body(a), body(b), func(s, t token) bool { return s.text == t.text })
}

// passesForInt reports whether a caller that takes e's result for an int, and works, also works knowing better.
func (e *entity) passesForInt() bool {
	plain := true
	for _, t := range e.unit.head(e.definition) {
		switch {
		case t.entity == e:
			return plain
		case t.text == "*" || t.text == "void":
			return true
		case t.kind == identifier && t.role == reference && !isAttribute(t.text):
			plain = plain && slices.Contains([]string{"int", "signed", "extern", "inline"}, t.text)
		}
	}
	return plain
}

// unaliasable reports whether the compiler knows by its name that a function returns twice or works on the caller's frame.
func unaliasable(text string) bool {
	return strings.Contains(text, "setjmp") || hasPrefix(text, "vfork", "alloca", "getcontext", "__builtin")
}

// alias gives private names to declarations of one function, so that own no longer meets the
// others. The symbol stays the same, and calls go through it as they did between files.
// It reports whether there was anything left to do.
func alias(all []*entity, own *entity) (changed bool) {
	if !slices.Contains(all, own) || unaliasable(own.text) || !slices.ContainsFunc(all, func(e *entity) bool { return len(e.sites) > 0 }) ||
		slices.ContainsFunc(all, func(e *entity) bool { return !e.function }) {
		return false
	}
	for _, e := range all {
		// Clang refuses two bodies for one symbol, and only when it generates code.
		canBeLabelled := e.definition == nil || e.inlineOnly && e.decls[0] != e.definition &&
			!slices.ContainsFunc(all, func(other *entity) bool { return other != e && other.definition != nil })
		if !e.aliased && canBeLabelled && (e == own || own.definition != nil) {
			e.aliased, changed = true, true
		}
	}
	return changed
}
