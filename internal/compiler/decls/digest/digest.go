// Package digest tells whether the declarations that a kernel was translated
// from have changed. Comments, layout and the file that holds one do not count.
//
// The generator, the test that it writes and the runtime all use it. The runtime
// reads whole packages as a program starts, which is why the package has a lexer of
// its own: go/parser would take many times as long, and be linked into every program.
package digest

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strconv"
	"strings"

	"github.com/troika/troika/abi"
)

// Package holds the declarations of one package. It is not safe for concurrent use.
type Package struct {
	files  []*file
	byName map[string][]*decl // those that have been looked for
	sums   map[key]string
}

type key struct {
	*decl
	shared bool
}

// Add reads one of p's files. newer says that it may have changed since the program was built.
func (p *Package) Add(src []byte, newer bool) {
	f := split(src)
	f.newer, p.files = newer, append(p.files, f)
	p.byName = nil
}

// find returns the declarations of a name. Few are ever wanted, so an index of all would not repay its making.
func (p *Package) find(name string) []*decl {
	list, ok := p.byName[name]
	if ok {
		return list
	}
	for _, f := range p.files {
		for i := range f.decls {
			if f.decls[i].name == name {
				list = append(list, &f.decls[i])
			}
		}
	}
	if p.byName == nil {
		p.byName, p.sums = map[string][]*decl{}, map[key]string{}
	}
	p.byName[name] = list
	return list
}

// Kernels returns the names of the functions that are marked as kernels.
func (p *Package) Kernels() (names []string) {
	for _, f := range p.files {
		for _, d := range f.decls {
			if d.options() != nil {
				names = append(names, d.name)
			}
		}
	}
	return names
}

// Sum returns what use.Digest should be.
func (p *Package) Sum(use abi.Decl) string {
	if list := p.find(use.Name); len(list) > 0 {
		return p.sum(list[0], use.Shared)
	}
	return ""
}

// Verdict says whether a declaration is as it was, in the program that is running.
type Verdict int

// The verdicts.
const (
	Same Verdict = iota
	Unsure
	Changed
)

// Compare looks for use in p.
func (p *Package) Compare(use abi.Decl) Verdict {
	list := p.find(use.Name)
	anyNewer := func() bool { return slices.ContainsFunc(p.files, func(f *file) bool { return f.newer }) }
	if len(list) == 0 {
		switch {
		case anyNewer():
			return Unsure
		case use.Digest == "":
			return Same
		}
		return Changed
	}
	d := list[0]
	switch {
	case len(list) > 1, d.file.newer, d.keyword == "var" && anyNewer():
		return Unsure
	case p.sum(d, use.Shared) != use.Digest:
		return Changed
	}
	for _, spec := range use.Imports {
		if !d.file.has(spec) {
			return Changed
		}
	}
	return Same
}

// has reports whether f has an import, as abi.Decl spells it.
func (f *file) has(spec string) bool {
	var imports []string
	for _, text := range f.imports {
		imports = append(imports, importOf(text))
	}
	name, path, _ := strings.Cut(spec, " ")
	if slices.Contains(imports, spec) {
		return true
	}
	// An import with no name gives its own, unless another import has taken that over.
	return name != "." && slices.Contains(imports, path) &&
		!slices.ContainsFunc(imports, func(other string) bool { return strings.HasPrefix(other, name+" ") })
}

func (p *Package) sum(d *decl, shared bool) string {
	if sum := p.sums[key{d, shared}]; sum != "" {
		return sum
	}
	text := append(make([]byte, 0, 2*len(d.text)+64), d.keyword+strings.Join(d.options(), " ")...)
	for _, part := range d.meaning() {
		text = appendTokens(append(text, '\n'), part)
	}
	if d.keyword == "const" && bytes.Contains(text, []byte(" iota ")) {
		text = strconv.AppendInt(text, int64(d.iota), 10)
	}
	if d.keyword == "var" {
		text = strconv.AppendInt(text, int64(p.Writes(d.name, shared)), 10)
	}
	hash := sha256.Sum256(text)
	p.sums[key{d, shared}] = hex.EncodeToString(hash[:8])
	return p.sums[key{d, shared}]
}

// appendTokens appends the tokens of src, each between spaces, less the commas
// and semicolons that come and go with line breaks.
func appendTokens(text, src []byte) []byte {
	l, separator := lexer{src: src}, byte(0)
	text = append(text, ' ')
	for t := l.next(); t != nil; t = l.next() {
		switch c := t[0]; {
		case c == ',' || c == ';':
			separator = c
			continue
		case separator != 0 && !isCloser(c):
			text = append(text, separator)
		}
		if isDigit(t[0]) {
			t = bytes.ToLower(t)
		} else if t[0] == '`' {
			t = bytes.ReplaceAll(t, []byte("\r"), nil)
		}
		text, separator = append(append(text, t...), ' '), 0
	}
	return text
}
