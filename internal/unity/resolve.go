package unity

import (
	"fmt"
	"slices"
	"strings"
)

// A resolver sweeps a unit's tokens once, keeping the scopes that are open.
type resolver struct {
	*syntax
	open    []scope
	pending map[int]string // locals, by the token from which they are visible
	pack    packState
	decl    *decl
}

type scope struct {
	last  int
	names []name
}

// resolve divides a unit into decls and binds its identifiers to entities.
func resolve(s *syntax) error {
	u := s.u
	u.byName = map[name]*entity{}
	r := resolver{syntax: s, pending: map[int]string{}}
	for i := 1; i < len(u.tokens)-1; i = r.decl.last + 1 {
		r.decl = r.delimit(i)
		u.decls = append(u.decls, r.decl)
		if t := &u.tokens[i]; isAsm(t.text) {
			return fmt.Errorf("the assembler at %s is outside any function, so it may define anything", t.where())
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
			e.inlineOnly = r.inlineOnly(e)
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
		r.open = r.open[:len(r.open)-1]
	}
	if text, ok := r.pending[i]; ok {
		r.bindLocal(name{text: text})
		delete(r.pending, i)
	}
	if last := r.scopes[i]; last > 0 {
		r.open = append(r.open, scope{last: last})
	}
	switch t := &r.u.tokens[i]; {
	case t.kind == directive:
		err = r.pragma(t)
	case t.role == symbolText:
		for _, word := range words(t.text) {
			r.pin(r.entity(name{text: word}), t)
		}
	case t.kind != identifier:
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

func (r *resolver) bindLocal(n name) {
	if len(r.open) > 0 {
		top := &r.open[len(r.open)-1]
		top.names = append(top.names, n)
	}
}

// linked marks a block's declaration of a name with linkage, which uncovers the file's entity.
func linked(text string) name { return name{text: "extern " + text} }

func (r *resolver) isLocal(n name) bool {
	for _, s := range slices.Backward(r.open) {
		for _, local := range s.names {
			if local == n {
				return true
			}
			if text, ok := strings.CutPrefix(local.text, "extern "); ok && text == n.text && !n.tag {
				return false
			}
		}
	}
	return false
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
		r.bindLocal(n)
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
	if d.bare && !d.initialised && !d.function {
		d.function = r.specifiesFunction(i)
	}
	local := len(r.open) > 0
	if local && (d.typedef || !d.extern && (!d.function || d.body > 0)) {
		from := i + 1 // in "int n[n]" and "A = A" the second name is the outer one
		for u.tokens[from].text == "[" {
			from = int(u.tokens[from].match) + 1
		}
		if d.enumerator {
			from = u.until(i, ",")
		}
		r.pending[from] = t.text
		if before := u.tokens[i-1].text; d.initialised && (before == "(" || before == ",") {
			u.unbound = append(u.unbound, name{text: t.text}) // an old-style parameter must not turn into a type
		}
		return nil
	}

	e := r.entity(name{text: t.text})
	t.entity, e.function, e.sites = e, d.function, append(e.sites, i)
	if label := u.labelAt(u.declaratorEnd(i)); label != "" && !d.enumerator {
		if d.static || d.register {
			return fmt.Errorf("%s gives %s a name in assembler, which cannot be changed", t.where(), t.text)
		}
		e.label = label
	}
	if local {
		r.bindLocal(linked(t.text))
		return nil
	}
	e.decls = append(e.decls, r.decl)
	e.weak = e.weak || u.hasAttribute(r.decl, "weak", "common", "selectany")
	switch {
	case d.typedef || d.enumerator:
		e.kind = typeLike
		if e.definition == nil {
			e.definition = r.decl
		}
		return nil
	case d.static:
		e.kind = internal
	}
	if d.body > 0 {
		r.decl.function = e
	}
	if d.body > 0 || d.initialised || !d.function && !d.extern {
		if d.body > 0 || d.initialised || e.definition == nil {
			e.definition, e.tentative = r.decl, d.body == 0 && !d.initialised
		}
		unusedCostsNothing := d.inline && (e.kind == internal || d.extern && u.hasAttribute(r.decl, "gnu_inline"))
		r.decl.root = r.decl.root || !unusedCostsNothing
	}
	return nil
}

// specifiesFunction reports whether the bare name at i gets a function type from a typedef or typeof.
func (r *resolver) specifiesFunction(i int) bool {
	for j := i - 1; j > 0 && !strings.Contains(";{}=", r.u.tokens[j].text); j-- {
		t := &r.u.tokens[j]
		if e := t.entity; e != nil && t.role == reference && len(e.sites) > 0 {
			inTypeof := strings.Contains(r.u.tokens[j-2].text, "typeof") && r.u.tokens[j+1].text == ")"
			if e.kind == typeLike || inTypeof {
				return e.function
			}
		}
	}
	return false
}

// inlineOnly applies the two sets of rules for when an inline function also defines its symbol.
func (r *resolver) inlineOnly(e *entity) bool {
	gnu := r.u.Flags.gnuInline() || r.u.hasAttribute(e.definition, "gnu_inline")
	for _, site := range e.sites {
		d := r.declarators[site]
		if gnu && d.body > 0 {
			return d.inline && d.extern
		}
		if !gnu && (!d.inline || d.extern) {
			return false
		}
	}
	return true
}
