package unity

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// A resolver sweeps a unit's tokens once, keeping the scopes that are open.
type resolver struct {
	*syntax
	open    []scope
	locals  map[name][]binding // innermost last
	pending map[int][]binding  // by the token from which they are visible
	pack    packState
	decl    *decl

	parenthesised, nested int // the last tokens of the parentheses and of the nested function that the sweep is in
}

type scope struct {
	last  int
	names []name
}

// A binding is what a block or a list of parameters declares a name to be.
type binding struct {
	name
	linked   bool // it has linkage, and so uncovers the file's entity
	function bool // it is a function, or a typedef for one
}

// resolve divides a unit into decls and binds its identifiers to entities.
func resolve(s *syntax) error {
	u := s.u
	u.byName = map[name]*entity{}
	r := resolver{syntax: s, locals: map[name][]binding{}, pending: map[int][]binding{}}
	for i := 1; i < len(u.tokens)-1; i = r.decl.last + 1 {
		r.decl = r.delimit(i)
		u.decls = append(u.decls, r.decl)
		if t := &u.tokens[i]; isAsm(t.text) {
			return fmt.Errorf("the assembler at %s is outside any function, so it may define anything", t.where())
		}
		for _, t := range u.head(r.decl) {
			if a := t.attribute(); a != "" && !r.decl.hasAttribute(a) {
				r.decl.attributes = append(r.decl.attributes, a)
			}
		}
		for j := i; j <= r.decl.last; j++ {
			if err := r.step(j); err != nil {
				return err
			}
		}
		r.decl.root = r.decl.root || u.isRoot(r.decl)
	}
	for _, e := range u.entities {
		if e.function && e.definition != nil && e.kind == external {
			e.gnuInline = u.Flags.gnuInline() || e.hasAttribute("gnu_inline")
			e.inlineOnly = r.inlineOnly(e)
		}
		if e.kind == typeLike && !e.tag && len(e.sites) > len(e.decls) { // a block declares an external of its name
			e.pinned = e.where()
		}
	}
	return nil
}

// delimit returns the decl that starts at first.
func (r *resolver) delimit(first int) *decl {
	tokens := r.u.tokens
	d := &decl{first: first, last: first}
	if t := tokens[first]; t.kind == directive && !strings.Contains(t.text, "omp declare simd") { // that one is part of what follows
		return d
	}
	for ; d.last < len(tokens)-2 && tokens[d.last].text != ";"; d.last++ {
		if body := r.declarators[d.last].body; body > 0 {
			d.body, d.last = body, int(tokens[body].match)
			break
		}
		if t := tokens[d.last]; t.text == "{" {
			d.last = int(t.match) - 1
		}
	}
	return d
}

func (r *resolver) step(i int) (err error) {
	for len(r.open) > 0 && r.open[len(r.open)-1].last < i {
		for _, n := range r.open[len(r.open)-1].names {
			r.locals[n] = r.locals[n][:len(r.locals[n])-1]
		}
		r.open = r.open[:len(r.open)-1]
	}
	for _, b := range r.pending[i] {
		r.bind(b)
	}
	delete(r.pending, i)
	if last := r.scopes[i]; last > 0 {
		r.open = append(r.open, scope{last: last})
	}
	switch t := &r.u.tokens[i]; {
	case t.kind == directive:
		err = r.pragma(t)
	case t.role == symbolText:
		for _, word := range words(r.u.stringAt(i)) {
			r.pin(r.entity(name{text: word}), t)
		}
	case t.text == "(" && r.u.tokens[i+1].text != "{":
		r.parenthesised = max(r.parenthesised, int(t.match))
	case t.kind != identifier:
	case i < r.nested && namesFunction(t.text): // no nested function is renamed
	case t.text == "struct" || t.text == "union":
		r.decl.packing = r.pack.current
	case t.role == declared:
		err = r.declaration(i)
	case t.role == tagUse || t.role == tagDefinition:
		r.tagAt(i)
	case t.role == reference && !r.isLocal(name{text: t.text}):
		t.entity = r.entity(name{text: t.text})
		if len(t.entity.sites) == 0 && r.u.tokens[i+1].text == "(" {
			t.entity.function = true // declared implicitly
		}
	}
	return err
}

func (r *resolver) pin(e *entity, at *token) {
	if e != nil {
		e.pinned = at.where()
	}
}

func (r *resolver) bind(b binding) {
	if len(r.open) > 0 {
		top := &r.open[len(r.open)-1]
		top.names, r.locals[b.name] = append(top.names, b.name), append(r.locals[b.name], b)
	}
}

func (r *resolver) isLocal(n name) bool {
	stack := r.locals[n]
	return len(stack) > 0 && !stack[len(stack)-1].linked
}

// pinIfInExpression is for a tag or enumerator that a block defines. One that is defined in an expression
// may end with a statement, and those scopes are not followed, so the name that it hides must stay.
func (r *resolver) pinIfInExpression(n name, i int) {
	if i < r.parenthesised {
		r.pin(r.u.byName[n], &r.u.tokens[i])
	}
}

func (r *resolver) entity(n name) *entity {
	e := r.u.byName[n]
	if e == nil {
		e = &entity{name: n, unit: r.u}
		r.u.byName[n] = e
		r.u.entities = append(r.u.entities, e)
	}
	return e
}

func (r *resolver) tagAt(i int) {
	t := &r.u.tokens[i]
	n := name{text: t.text, tag: true}
	known := r.u.byName[n] != nil
	switch {
	case r.isLocal(n) && t.role == tagUse:
		return
	case len(r.open) > 0 && (t.role == tagDefinition || !known):
		r.bind(binding{name: n})
		r.pinIfInExpression(n, i)
		if t.role == tagUse { // it declares a new type only as long as no outer one is visible
			r.u.unbound = append(r.u.unbound, n)
		}
		return
	}
	e := r.entity(n)
	t.entity, e.kind = e, typeLike
	first := i - 1
	for first > 0 && !slices.Contains([]string{"struct", "union", "enum"}, r.u.tokens[first].text) {
		first--
	}
	e.keyword = r.u.tokens[first].text
	if !known || t.role == tagDefinition {
		e.decls, e.sites = append(e.decls, r.decl), append(e.sites, i)
	}
	if t.role == tagDefinition && r.u.tokens[i+1].text != ";" {
		e.definition = r.decl
	}
	if last := int(r.u.tokens[i+1].match); t.role == tagDefinition && last > 0 && e.keyword != "enum" {
		for isAttribute(r.u.tokens[last+1].text) && r.u.tokens[last+2].match > 0 {
			last = int(r.u.tokens[last+2].match)
		}
		e.specifier = &decl{first: first, last: last, packing: r.pack.current}
		e.specifier.digest = r.u.fingerprint(e.specifier)
	}
}

func (r *resolver) declaration(i int) error {
	u, t, d := r.u, &r.u.tokens[i], r.declarators[i]
	local, known := len(r.open) > 0, true
	if local && i < r.decl.body { // a parameter, which is never a function
		d.function = false
	} else if d.bare && !d.initialised && d.named > 0 {
		d.function, known = r.isFunctionType(d.named)
	}
	var label string
	if end := u.declaratorEnd(i); isAsm(u.tokens[end].text) && !d.enumerator && (!local || !d.register) {
		if d.static || d.register {
			return fmt.Errorf("%s gives %s a name in assembler, which cannot be changed", t.where(), t.text)
		}
		label = u.argument(end)
	}
	if local && (d.typedef || !d.extern && (!d.function || d.body > 0)) {
		if !known {
			r.pin(u.byName[name{text: t.text}], t)
		}
		r.declareLocal(i, d)
		return nil
	}

	e := r.entity(name{text: t.text})
	t.entity, e.function, e.sites, e.label = e, d.function, append(e.sites, i), cmp.Or(label, e.label)
	if local {
		r.bind(binding{name: e.name, linked: true})
		return nil
	}
	e.decls = append(e.decls, r.decl)
	e.weak = e.weak || r.decl.hasAttribute("weak", "selectany")
	e.common = e.common || !known || r.decl.hasAttribute("common") || slices.Contains(u.Flags.meaning, "-fcommon")
	switch {
	case d.typedef || d.enumerator:
		e.kind, e.enumerator, e.definition = typeLike, d.enumerator, cmp.Or(e.definition, r.decl)
		return nil
	case d.static:
		e.kind = internal
	}
	if d.body > 0 {
		r.decl.function = e
	}
	defines := d.body > 0 || d.initialised || r.decl.hasAttribute("alias", "ifunc") && !r.decl.hasAttribute("weakref")
	if defines || !d.function && !d.extern {
		if defines || e.definition == nil {
			e.definition, e.tentative = r.decl, !defines
		}
		unusedCostsNothing := d.inline && (e.kind == internal || d.extern && r.decl.hasAttribute("gnu_inline"))
		r.decl.root = r.decl.root || !unusedCostsNothing
	}
	return nil
}

// declareLocal handles the name at i, which has no linkage.
func (r *resolver) declareLocal(i int, d declarator) {
	u, n := r.u, name{text: r.u.tokens[i].text}
	// In "int (*n)[n]" and "A = A" the second name is the outer one.
	from := min(u.declaratorEnd(i), r.open[len(r.open)-1].last)
	switch {
	case d.enumerator:
		from = u.until(i, ",")
		r.pinIfInExpression(n, i)
	case d.body > 0:
		from, r.nested = i+1, max(r.nested, int(u.tokens[d.body].match))
	}
	r.pending[from] = append(r.pending[from], binding{name: n, function: d.function})
	if before := u.tokens[i-1].text; d.initialised && (before == "(" || before == ",") {
		u.unbound = append(u.unbound, n) // an old-style parameter must not turn into a type
	}
}

// isFunctionType reports whether the typedef name or typeof at i gives a function's type, if that is known.
func (r *resolver) isFunctionType(i int) (function, known bool) {
	tokens := r.u.tokens
	if open := tokens[i+1]; open.text == "(" && strings.Contains(tokens[i].text, "typeof") {
		if i += 2; int(open.match) != i+1 { // more than a name, and only these signs can lead to a function
			return false, !slices.ContainsFunc(tokens[i:open.match], func(t token) bool { return t.text == "(" || t.text == "*" })
		}
	}
	if n := (name{text: tokens[i].text}); r.isLocal(n) {
		return r.locals[n][len(r.locals[n])-1].function, true
	}
	return tokens[i].entity != nil && tokens[i].entity.function, true
}

// inlineOnly applies the two sets of rules for when an inline function also defines its symbol.
func (r *resolver) inlineOnly(e *entity) bool {
	for _, site := range e.sites {
		d := r.declarators[site]
		if e.gnuInline && d.body > 0 {
			return d.inline && d.extern
		}
		if !e.gnuInline && (!d.inline || d.extern) {
			return false
		}
	}
	return e.definition.body > 0
}
