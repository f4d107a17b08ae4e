package unity

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// class returns the entity that stands for e and all found to be the same as it.
// It has a definition if any of them has.
func (e *entity) class() *entity {
	for e.parent != nil {
		e = e.parent
	}
	return e
}

// unify makes two entities of one name the same if their definitions agree, along with all that those mention.
func unify(a, b *entity) bool {
	var joined []*entity
	if join(a, b, &joined) {
		return true
	}
	for _, e := range joined {
		e.parent = nil
	}
	return false
}

func join(a, b *entity, joined *[]*entity) bool {
	if a == nil || b == nil {
		return a == b
	}
	a, b = a.class(), b.class()
	switch {
	case a == b:
		return true
	case a.kind != b.kind || a.kind == internal || a.keyword != b.keyword:
		return false
	case a.kind == external:
		return a.aliased == b.aliased
	case a.definition == nil:
		a, b = b, a
	}
	// Joining first lets a type that refers to itself be compared.
	b.parent = a
	*joined = append(*joined, b)
	if b.definition == nil {
		return true
	}
	if a.spelling().digest != b.spelling().digest {
		return false
	}
	theirs := b.unit.head(b.spelling())
	for i, t := range a.unit.head(a.spelling()) {
		if !join(t.entity, theirs[i].entity, joined) {
			return false
		}
	}
	return true
}

// spelling returns the text that makes a defined type what it is.
func (e *entity) spelling() *decl { return cmp.Or(e.specifier, e.definition) }

// unifyTypes decides which of the units' types are one type.
func unifyTypes(units []*unit) {
	for _, u := range units {
		for _, e := range u.entities {
			e.parent = nil
		}
	}
	// An opaque struct could be any of that name. The externals that mention it say which, so they go first.
	first := map[[2]name]*entity{}
	for _, u := range units {
		for _, e := range u.entities {
			if e.kind != external {
				continue
			}
			for _, t := range mentionedTypes(e, nil) {
				if key := [2]name{e.name, t.name}; first[key] == nil {
					first[key] = t
				} else {
					unify(first[key], t)
				}
			}
		}
	}
	classes := map[name][]*entity{}
	for _, u := range units {
		for _, e := range u.entities {
			if e.kind == typeLike && !slices.ContainsFunc(classes[e.name], func(other *entity) bool { return unify(other, e) }) {
				classes[e.name] = append(classes[e.name], e)
			}
		}
	}
}

// mentionedTypes appends the types in e's declarations, looking through typedefs.
func mentionedTypes(e *entity, found []*entity) []*entity {
	for _, d := range e.decls {
		for _, t := range e.unit.head(d) {
			if m := t.entity; m != nil && m.kind == typeLike && !slices.Contains(found, m) {
				if found = append(found, m); !m.tag {
					found = mentionedTypes(m, found)
				}
			}
		}
	}
	return found
}

// separateLookalikes sets aside a unit whose struct has the name and members of another unit's but is
// spelled differently. C lets the two files share objects of that type, and in one
// unit the optimiser would assume that they cannot. It reports whether it set any aside.
func separateLookalikes(units []*unit) (changed bool) {
	classes := map[name][]*entity{}
	for _, u := range units {
		for _, e := range u.entities {
			c := e.class()
			if c.kind != typeLike || c.members() == nil || slices.Contains(classes[e.name], c) {
				continue
			}
			if i := slices.IndexFunc(classes[e.name], func(other *entity) bool { return slices.Equal(other.shape(), c.shape()) }); i >= 0 {
				u.separate = fmt.Sprintf("%s at %s and at %s may be one type spelled two ways; define it once, in a header",
					strings.TrimSpace(e.keyword+" "+e.text), c.where(), classes[e.name][i].where())
				changed = true
				break
			}
			classes[e.name] = append(classes[e.name], c)
		}
	}
	return changed
}

// members returns the body of the struct or union that e names and defines, or nil.
func (e *entity) members() []token {
	if e.definition == nil || e.keyword == "enum" {
		return nil
	}
	tokens := e.unit.tokens
	for i := e.definition.first; i <= e.definition.last; i++ {
		before := tokens[i-1]
		if tokens[i].text == "{" && (e.tag && before.entity == e || !e.tag && (before.text == "struct" || before.text == "union")) {
			return tokens[i:tokens[i].match]
		}
	}
	return nil
}

// shape returns the words that tell a struct from another, whatever typedefs it uses.
func (e *entity) shape() []string {
	var shape []string
	seen := map[*entity]bool{e: true}
	var add func(tokens []token)
	add = func(tokens []token) {
		for i, t := range tokens {
			switch m := t.entity; {
			case m != nil && m.kind == typeLike:
				if m = m.class(); !seen[m] && m.definition != nil {
					seen[m] = true
					add(m.unit.head(m.spelling()))
				}
			case slices.Contains([]string{"typedef", "signed", "__extension__", ",", ";"}, t.text):
			case t.text == "int" && i > 0 && slices.Contains([]string{"short", "long", "unsigned"}, tokens[i-1].text):
			case !slices.Contains(shape, t.text):
				shape = append(shape, t.text)
			}
		}
	}
	add(e.members())
	if e.definition.packing != "" || e.unit.hasAttribute(e.definition, "packed") {
		shape = append(shape, "packed "+e.definition.packing)
	}
	return shape
}

// where returns the place of e's definition, or else of its first declaration.
func (e *entity) where() string {
	at := e.sites[0]
	for _, site := range e.sites {
		if d := e.definition; d != nil && d.first <= site && site <= d.last {
			at = site
		}
	}
	return e.unit.tokens[at].where()
}
