package unity

import (
	"fmt"
	"slices"
	"strings"
)

// pragmaText returns a pragma's words with single spaces, such as "pack push 1".
func pragmaText(t *token) string {
	return strings.TrimPrefix(strings.Join(words(t.text), " "), "pragma ")
}

// These pragmas have no undoing. The lasting ones reach to the end of the file or work on symbols by name,
// and the scoped ones do so only outside a function.
var (
	lasting = []string{"weak", "redefine_extname", "scalar_storage_order", "ms_struct", "options", "align", "clang section", "clang optimize", "omp requires"}
	scoped  = []string{"STDC", "float_control", "fenv_access", "clang fp"}
)

func (r *resolver) pragma(t *token) error {
	text := pragmaText(t)
	switch {
	case hasPrefix(text, lasting...) || hasPrefix(text, scoped...) && len(r.open) == 0:
		return fmt.Errorf("%q at %s would also apply to the other files", t.text, t.where())
	case hasPrefix(text, "pack"):
		if !r.pack.apply(strings.Fields(text)[1:]) {
			return fmt.Errorf("%q at %s may use a macro, which the preprocessor does not expand there", t.text, t.where())
		}
	case hasPrefix(text, "omp", "acc", "unroll", "GCC unroll", "clang loop", "unused"): // these may name variables and constants
		_, arguments, _ := strings.Cut(t.text, "(")
		all := words(t.text)
		for _, word := range append(words(arguments), all[len(all)-1]) {
			if n := (name{text: word}); !r.isLocal(n) {
				r.pin(r.u.byName[n], t)
			}
		}
	}
	return nil
}

// packState follows #pragma pack, since it makes the same text a different type.
type packState struct {
	current string
	saved   []string
}

// apply follows one pragma. It reports false for an argument that is neither a number nor an action.
func (p *packState) apply(args []string) bool {
	if len(args) == 0 {
		p.current = ""
	}
	for _, arg := range args {
		switch last := len(p.saved) - 1; {
		case isDigit(arg[0]):
			p.current = arg
		case arg == "push":
			p.saved = append(p.saved, p.current)
		case arg != "pop":
			return false
		case last >= 0:
			p.current, p.saved = p.saved[last], p.saved[:last]
		}
	}
	return true
}

// stacked are the settings that pragmas can save and restore.
var stacked = []struct {
	push, pop string
	set       []string
}{
	{"GCC push_options", "GCC pop_options", []string{"GCC optimize", "GCC target", "GCC reset_options"}},
	{"GCC diagnostic push", "GCC diagnostic pop", []string{"GCC diagnostic"}},
	{"clang diagnostic push", "clang diagnostic pop", []string{"clang diagnostic"}},
	{"GCC visibility push", "GCC visibility pop", nil},
}

// fence returns the pragmas to put before and after a unit so that its own pragmas end with it.
func (u *unit) fence() (before, after []string) {
	var pragmas []string
	packs := false
	for i := range u.tokens {
		if t := &u.tokens[i]; t.kind == directive {
			pragmas = append(pragmas, pragmaText(t))
			packs = packs || hasPrefix(pragmas[len(pragmas)-1], "pack")
		}
	}
	for _, s := range stacked {
		depth, leaks := 0, false
		for _, text := range pragmas {
			switch {
			case hasPrefix(text, s.push):
				depth++
			case hasPrefix(text, s.pop):
				depth = max(0, depth-1)
			case hasPrefix(text, s.set...) && depth == 0:
				leaks = true
			}
		}
		if leaks {
			before = append(before, s.push)
			depth++
		}
		for range depth {
			after = append(after, s.pop)
		}
	}
	if packs {
		after = append(after, "pack()")
	}
	return before, after
}

// marksDeclarations reports whether u has a pragma that gives attributes to the declarations after it.
func (u *unit) marksDeclarations() bool {
	return slices.ContainsFunc(u.decls, func(d *decl) bool {
		t := &u.tokens[d.first]
		return t.kind == directive && hasPrefix(pragmaText(t), "GCC visibility", "clang attribute", "omp declare target")
	})
}

// liveDecls returns the decls to write. It leaves out the push_options regions that
// have become empty, of which an intrinsics header has a hundred, each slow to compile.
func (u *unit) liveDecls() []*decl {
	var live []*decl
	is := func(d *decl, prefixes ...string) bool {
		t := &u.tokens[d.first]
		return t.kind == directive && hasPrefix(pragmaText(t), prefixes...)
	}
	options := stacked[0]
	for _, d := range u.decls {
		if !d.live {
			continue
		}
		if is(d, options.pop) {
			n := len(live)
			for n > 0 && is(live[n-1], options.set...) {
				n--
			}
			if n > 0 && is(live[n-1], options.push) {
				live = live[:n-1]
				continue
			}
		}
		live = append(live, d)
	}
	return live
}
