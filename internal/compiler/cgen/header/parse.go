package header

import (
	"regexp"
	"slices"
	"strings"
)

// item is a directive, a declaration or a conditional, at file scope.
type item struct {
	text     string
	names    []string // that it defines. One with none is always kept
	words    []string // that it mentions
	branches []branch // of a conditional, which has nothing else

	varies bool // it must be read again for each value of TK_BYTES
}

// branch is the part of a conditional from one directive to the next.
type branch struct {
	directive string
	items     []*item
}

func (it *item) isDeclaration() bool { return it.text != "" && it.text[0] != '#' }

var (
	commentOrString = regexp.MustCompile(`"(?:\\.|[^"\\])*"|(?s:/\*.*?\*/)`)
	continuation    = regexp.MustCompile(` *\\\n\s*`)
	macro           = regexp.MustCompile(`^#define (\w+)`)
	macroCall       = regexp.MustCompile(`^TK_\w+\(.*\)$`)

	// These find the names of declarations, all of which start with tk_ or TK_.
	enumerator  = regexp.MustCompile(`[{,] (TK_\w+)`)
	typedefName = regexp.MustCompile(`(tk_\w+)(?: __attribute__.*|\)\(.*)?;$`)
	otherName   = regexp.MustCompile(`^[^{]*?\b(tk_\w+)(?:\(|\[| =)`)
)

// parser reads C that is laid out as the library is: with no space inside the
// name of a directive, and at most one declaration at file scope on a line.
type parser struct{ lines []string }

func parse(src string) []*item {
	src = commentOrString.ReplaceAllStringFunc(src, func(s string) string {
		if s[0] == '"' {
			return s
		}
		return ""
	})
	var p parser
	for line := range strings.Lines(continuation.ReplaceAllString(src, " ")) {
		if line = strings.TrimSpace(line); line != "" {
			p.lines = append(p.lines, line)
		}
	}
	return p.items()
}

func (p *parser) next() (line string) {
	line, p.lines = p.lines[0], p.lines[1:]
	return line
}

// items reads to the end of a branch or of the text.
func (p *parser) items() (items []*item) {
	for len(p.lines) > 0 {
		switch line := p.lines[0]; {
		case strings.HasPrefix(line, "#el"), line == "#endif":
			return items
		case strings.HasPrefix(line, "#if"):
			items = append(items, p.conditional()...)
		case line[0] == '#':
			items = append(items, &item{text: p.next(), names: submatches(macro, line), words: words(line)})
		default:
			items = append(items, p.declaration())
		}
	}
	return items
}

// conditional leaves out the branches for accelerators, and the directives round one that is then certain.
func (p *parser) conditional() []*item {
	var branches []branch
	for directive := p.next(); directive != "#endif"; directive = p.next() {
		if b := (branch{directive, p.items()}); !forAccelerators.MatchString(directive) {
			branches = append(branches, b)
		}
	}
	if len(branches) == 0 {
		return nil
	}
	first := &branches[0]
	if first.directive == "#else" || forHost.MatchString(first.directive) {
		return first.items
	}
	first.directive = strings.Replace(first.directive, "#elif", "#if", 1)
	return []*item{{branches: branches}}
}

var (
	forAccelerators = regexp.MustCompile(`^#(el)?if defined\(TK_(CUDA|OPENCL)\)( \|\| defined\(TK_OPENCL\))?$|^#if !defined\(TK_BYTES\) &&`)
	forHost         = regexp.MustCompile(`^#if !defined\(TK_OPENCL\) \|\||^#ifndef TK_PRELUDE$`)
)

func (p *parser) declaration() *item {
	text := p.next()
	for strings.Count(text, "{")+strings.Count(text, "(") > strings.Count(text, "}")+strings.Count(text, ")") ||
		!strings.HasSuffix(text, ";") && !strings.HasSuffix(text, "}") && !macroCall.MatchString(text) {
		text += "\n" + p.next()
	}
	it := &item{text: text, words: words(text)}
	switch flat := strings.ReplaceAll(text, "\n", " "); it.words[0] {
	case "enum":
		it.names = submatches(enumerator, flat)
	case "typedef":
		it.names = submatches(typedefName, flat[strings.LastIndex(flat, "}")+1:])
	default:
		it.names = submatches(otherName, flat)
	}
	return it
}

func submatches(re *regexp.Regexp, text string) (names []string) {
	for _, match := range re.FindAllStringSubmatch(text, -1) {
		names = append(names, match[1])
	}
	return names
}

// words returns the identifiers and numbers in text.
func words(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool {
		return r != '_' && (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
	})
}

// leaves returns the directives and declarations among items, in order.
func leaves(items []*item) (all []*item) {
	for _, it := range items {
		if it.branches == nil {
			all = append(all, it)
		}
		for _, b := range it.branches {
			all = slices.Concat(all, leaves(b.items))
		}
	}
	return all
}
