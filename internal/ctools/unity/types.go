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
	j := joiner{compared: map[[2]*decl]bool{}}
	if j.join(a, b) {
		return true
	}
	for _, e := range j.joined {
		e.parent = nil
	}
	return false
}

// A joiner is one attempt to unify.
type joiner struct {
	joined   []*entity
	compared map[[2]*decl]bool // one text may define thousands of enumerators
}

func (j *joiner) join(a, b *entity) bool {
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
	j.joined = append(j.joined, b)
	texts := [2]*decl{a.spelling(), b.spelling()}
	if b.definition == nil || j.compared[texts] {
		return true
	}
	j.compared[texts] = true
	if a.spelling().digest != b.spelling().digest {
		return false
	}
	theirs := b.unit.head(b.spelling())
	for i, t := range a.unit.head(a.spelling()) {
		if !j.join(t.entity, theirs[i].entity) {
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

// separateLookalikes sets aside a unit whose struct has the tag, or lack of one, and the members of another
// unit's but is spelled differently. C lets the two files share objects of that type, and in one
// unit the optimiser would assume that they cannot. It reports whether it set any aside.
func separateLookalikes(units []*unit) (changed bool) {
	seen, byOutline := map[*entity]bool{}, map[string][]*entity{}
	for _, u := range units {
		for _, e := range u.entities {
			c := e.class()
			if c.kind != typeLike || seen[c] || c.members() == nil {
				continue
			}
			key := c.outline()
			// A unit that has both types knows them to be two.
			if i := slices.IndexFunc(byOutline[key], func(other *entity) bool {
				own := u.byName[other.name]
				both := own != nil && own.kind == typeLike && (!own.live || own.class() == other)
				return !both && slices.Equal(c.shape(), other.shape())
			}); i >= 0 {
				other := byOutline[key][i]
				u.separate = fmt.Sprintf("%s at %s and %s at %s may be one type spelled two ways; define it once, in a header",
					c.title(), c.where(), other.title(), other.where())
				changed = true
				break
			}
			seen[c], byOutline[key] = true, append(byOutline[key], c)
		}
	}
	return changed
}

// outline returns a struct's tag and the names of its members, which are quick to compare.
func (e *entity) outline() string {
	var words []string
	if e.tag {
		words = []string{e.text + ":"}
	}
	for _, t := range e.members() {
		if t.role == notAName {
			words = append(words, t.text)
		}
	}
	return strings.Join(words, " ")
}

// title returns e's name as C writes it.
func (e *entity) title() string { return strings.TrimSpace(e.keyword + " " + e.text) }

// members returns the body of the struct or union that e names and defines, or nil.
func (e *entity) members() []token {
	if e.definition == nil || e.enumerator || e.keyword == "enum" {
		return nil
	}
	tokens, d := e.unit.tokens, e.spelling()
	for i := d.first; i <= d.last; i++ {
		if tokens[i].text != "{" {
			continue
		}
		if before := tokens[i-1]; e.tag || before.role != tagDefinition && before.text != "enum" {
			return tokens[i:tokens[i].match]
		}
		break
	}
	return nil
}

// shape returns the words that tell a struct from another, whatever typedefs it uses.
func (e *entity) shape() []string {
	var shape []string
	seen, said := map[*decl]bool{e.spelling(): true}, map[string]bool{}
	var add func(tokens []token)
	add = func(tokens []token) {
		for i, t := range tokens {
			switch m := t.entity; {
			case m != nil && m.kind == typeLike:
				if m = m.class(); m.definition != nil && !seen[m.spelling()] {
					seen[m.spelling()] = true
					add(m.unit.head(m.spelling()))
				}
			case slices.Contains([]string{"typedef", "signed", "__extension__", ",", ";"}, t.text):
			case t.text == "int" && i > 0 && slices.Contains([]string{"short", "long", "unsigned"}, tokens[i-1].text):
			case !said[t.text]:
				shape, said[t.text] = append(shape, t.text), true
			}
		}
	}
	add(e.members())
	if e.definition.packing != "" || e.definition.hasAttribute("packed") {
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
