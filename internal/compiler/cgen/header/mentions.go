package header

import (
	"regexp"
	"slices"
	"strings"
)

// mentions holds the names that some text may refer to, either outright or once macros have pasted them together.
type mentions struct {
	words     map[string]bool
	arguments map[string]bool // the words that stand alone in a list

	pastes, pastedArguments []paste
}

// paste is the operands of a run of ##. A parameter of the macro is "".
type paste []string

var (
	parameters = regexp.MustCompile(`^#define \w+\(([^)]*)\)`)
	token      = regexp.MustCompile(`\w+(?:##\w+)*`)
)

// add takes in a directive, a declaration or any other code.
func (m *mentions) add(text string) {
	var params []string
	if match := parameters.FindStringSubmatch(text); match != nil {
		params = words(match[1])
	}
	for _, at := range token.FindAllStringIndex(text, -1) {
		word, before, after := text[at[0]:at[1]], strings.TrimRight(text[:at[0]], " "), text[at[1]:]
		alone := (strings.HasSuffix(before, "(") || strings.HasSuffix(before, ",")) && (strings.HasPrefix(after, ")") || strings.HasPrefix(after, ","))
		if strings.Contains(word, "##") {
			m.addPaste(strings.Split(word, "##"), params, alone)
		} else if !slices.Contains(params, word) {
			m.words[word], m.arguments[word] = true, m.arguments[word] || alone
		}
	}
}

func (m *mentions) addPaste(p paste, params []string, isArgument bool) {
	for i, operand := range p {
		if slices.Contains(params, operand) {
			p[i] = ""
		}
	}
	add := func(list *[]paste) {
		if !slices.ContainsFunc(*list, func(other paste) bool { return slices.Equal(p, other) }) {
			*list = append(*list, p)
		}
	}
	if add(&m.pastes); isArgument {
		add(&m.pastedArguments)
	}
}

func (m *mentions) has(name string) bool {
	return m.words[name] || spell(m.pastes, name, func(argument string) bool {
		return m.isArgument(argument) || spell(m.pastedArguments, argument, m.isArgument)
	})
}

// isArgument allows any number, which may be the value of a macro such as TK_WIDTH.
func (m *mentions) isArgument(word string) bool {
	return m.arguments[word] || strings.Trim(word, "0123456789") == ""
}

// spell reports whether one of pastes gives text, for some arguments.
func spell(pastes []paste, text string, isArgument func(string) bool) bool {
	return slices.ContainsFunc(pastes, func(p paste) bool { return p.spells(text, isArgument) })
}

func (p paste) spells(text string, isArgument func(string) bool) bool {
	if len(p) == 0 {
		return text == ""
	}
	if p[0] != "" {
		rest, ok := strings.CutPrefix(text, p[0])
		return ok && p[1:].spells(rest, isArgument)
	}
	for n := 1; n <= len(text); n++ {
		if p[1:].spells(text[n:], isArgument) && isArgument(text[:n]) {
			return true
		}
	}
	return false
}
