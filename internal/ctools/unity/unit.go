package unity

import (
	"crypto/sha256"
	"slices"
	"strings"
)

// A unit is one preprocessed source file.
type unit struct {
	Source
	tokens   []token
	decls    []*decl
	entities []*entity // in order of first mention
	byName   map[name]*entity
	lists    []linkerList

	// unbound are names that must not come to mean another unit's private entity.
	unbound []name
	// separate is why the unit is not merged.
	separate string
	tooLarge bool
}

// A name is an identifier in one of the two name spaces that exist at file scope.
type name struct {
	text string
	tag  bool
}

type entityKind uint8

const (
	external entityKind = iota // or undeclared, such as a keyword or builtin
	internal                   // a static function or variable
	typeLike                   // a tag, typedef or enumerator
)

// An entity is what a name means at file scope in one unit.
type entity struct {
	name
	unit       *unit
	kind       entityKind
	keyword    string  // struct, union or enum, for a tag
	decls      []*decl // those to keep if it is used
	definition *decl
	specifier  *decl // of a struct or union: the part of its definition from the keyword to the last attribute
	sites      []int // tokens that declare it

	function, weak bool
	tentative      bool // a variable defined with no initialiser
	common         bool // if it is tentative, other units may define it too
	enumerator     bool
	gnuInline      bool   // "inline" has GNU's old meaning for it
	inlineOnly     bool   // its body does not define the symbol
	label          string // its name in assembler, if that is given
	pinned         string // the place where its name cannot be changed safely
	live           bool

	aliased bool    // an external under a private name, because other units declare it differently
	parent  *entity // towards the entity that stands for all that are the same type
	final   string  // its name in the merged text
}

// A decl is a declaration, function definition or pragma at file scope.
type decl struct {
	first, last int // tokens
	body        int // the token that opens a function's body, or 0
	function    *entity
	packing     string   // the #pragma pack in force, if it mentions a struct or union
	attributes  []string // the names of those outside a function's body
	root, live  bool
	digest      [sha256.Size]byte
}

// declaratorEnd returns the token after the declarator whose name is at i.
func (u *unit) declaratorEnd(i int) int {
	for i++; ; i++ {
		switch t := &u.tokens[i]; t.text {
		case "(", "[":
			i = int(t.match)
		case ")":
		default:
			return i
		}
	}
}

// stringAt returns the text of the string literals that start at i, joined.
func (u *unit) stringAt(i int) string {
	var text strings.Builder
	for ; u.tokens[i].kind == stringLiteral; i++ {
		text.WriteString(strings.Trim(u.tokens[i].text, `"`))
	}
	return text.String()
}

// argument returns the text in the parentheses after the attribute or keyword at i, without quotes.
func (u *unit) argument(i int) string {
	var text strings.Builder
	for j := i + 2; u.tokens[i+1].text == "(" && j < int(u.tokens[i+1].match); j++ {
		text.WriteString(strings.Trim(u.tokens[j].text, `"`))
	}
	return text.String()
}

// head returns a decl's tokens without a function's body.
func (u *unit) head(d *decl) []token {
	if d.body > 0 {
		return u.tokens[d.first:d.body]
	}
	return u.tokens[d.first : d.last+1]
}

func (d *decl) hasAttribute(names ...string) bool {
	return slices.ContainsFunc(d.attributes, func(a string) bool { return slices.Contains(names, a) })
}

func (e *entity) hasAttribute(name string) bool {
	return slices.ContainsFunc(e.decls, func(d *decl) bool { return d.hasAttribute(name) })
}

// isRoot reports whether a decl that defines no symbol must be kept even if nothing refers to it.
func (u *unit) isRoot(d *decl) bool {
	declares := slices.ContainsFunc(u.head(d), func(t token) bool { return t.entity != nil && t.role != reference })
	inSource := u.tokens[d.last].origin.quoted == u.tokens[len(u.tokens)-1].origin.quoted
	return inSource || !declares || d.hasAttribute("used", "constructor", "destructor", "alias", "ifunc")
}

// markLive finds the decls and entities that the unit needs, and fingerprints those decls.
func (u *unit) markLive() {
	work := slices.DeleteFunc(slices.Clone(u.decls), func(d *decl) bool { return !d.root })
	use := func(e *entity) {
		if e != nil && !e.live {
			e.live = true
			work = append(work, e.decls...)
		}
	}
	for _, e := range u.entities {
		if e.pinned != "" {
			use(e)
		}
	}
	for len(work) > 0 {
		d := work[len(work)-1]
		work = work[:len(work)-1]
		if d.live {
			continue
		}
		d.live, d.digest = true, u.fingerprint(d)
		for _, t := range u.tokens[d.first : d.last+1] {
			use(t.entity)
		}
	}
	u.entities = slices.DeleteFunc(u.entities, func(e *entity) bool { return !e.live })
}

func (u *unit) fingerprint(d *decl) [sha256.Size]byte {
	text := []byte(d.packing)
	for _, t := range u.tokens[d.first : d.last+1] {
		text = append(append(text, ' '), t.text...)
	}
	return sha256.Sum256(text)
}
