package unity

import (
	"fmt"
	"slices"
	"strings"
)

// prelude declares what compilers have built in, and the marker that the front end insists on.
const prelude = "int __predefined_declarator;\n" +
	"typedef int __builtin_va_list, __builtin_ms_va_list, __builtin_sysv_va_list, __float80;\n"

// A plainText is a unit as the front end sees it: without attributes, assembler,
// pragmas and builtins that take types, whose syntax differs from compiler to
// compiler. What they say about names is noted in the tokens' roles.
type plainText struct {
	text    []byte
	offsets []int32 // where each token of the unit starts in text
}

// plainName spells an identifier in ASCII.
func plainName(s string) string {
	if strings.ContainsFunc(s, func(r rune) bool { return r == '\\' || r >= 0x80 }) {
		return fmt.Sprintf("_%x", s)
	}
	return s
}

func isAsm(s string) bool { return s == "asm" || s == "__asm" || s == "__asm__" }

func isAttribute(s string) bool { return s == "__attribute__" || s == "__attribute" }

func (u *unit) plainText() (plainText, error) {
	p := plainText{text: []byte(prelude), offsets: make([]int32, len(u.tokens))}
	instead := map[int]string{} // replacements for tokens still to come
	hiddenTo := 0
	for i := range u.tokens {
		t := &u.tokens[i]
		text := t.text
		switch t.kind {
		case directive:
			text = ""
		case number:
			text = " 0 "
		case stringLiteral:
			text = `""`
		case punctuator:
			if text == "[" && u.tokens[i+1].text == "[" {
				hiddenTo = max(hiddenTo, int(t.match))
				u.markAttributes(i + 1)
			} else if text == "..." && u.tokens[i-1].text == "(" {
				text = "void"
			}
		case identifier:
			text = plainName(text)
			last, err := u.extension(i, instead)
			if err != nil {
				return p, err
			}
			hiddenTo = max(hiddenTo, last)
		}
		if s, ok := instead[i]; ok {
			text = s
			delete(instead, i)
		}
		p.offsets[i] = int32(len(p.text))
		if i <= hiddenTo {
			text = " "
		} else if t.spaced {
			p.text = append(p.text, ' ')
		}
		p.text = append(p.text, text...)
		if text == ";" || text == "}" {
			p.text = append(p.text, '\n')
		}
	}
	p.text = append(p.text, '\n')
	return p, nil
}

// extension handles the identifier at i. It returns the last token to hide, or 0.
func (u *unit) extension(i int, instead map[int]string) (int, error) {
	t, next := &u.tokens[i], &u.tokens[i+1]
	if before := u.tokens[i-1].text; before == "." || before == "->" {
		t.role = notAName
		return 0, nil
	}
	if t.text[0] != '_' && t.text != "asm" {
		return 0, nil
	}
	switch {
	case slices.Contains([]string{"__extension__", "_Nullable", "_Nonnull", "_Null_unspecified"}, t.text):
		return i, nil
	case isAsm(t.text):
		return u.markAsm(i)
	case hasPrefix(t.text, "__Int", "__Uint", "__Float", "__Poly", "__Bfloat") && strings.HasSuffix(t.text, "_t"):
		instead[i] = "int" // gcc's built-in Arm vector types
	case next.text != "(":
	case isAttribute(t.text):
		u.markAttributes(i + 2)
		return int(next.match), nil
	case t.text == "__builtin_offsetof": // (type, member) reads as sizeof(type)
		comma := u.until(i+2, ",")
		instead[i] = "sizeof"
		for j := comma; j < int(next.match); j++ {
			instead[j] = ""
		}
		u.tokens[min(comma+1, int(next.match))].role = notAName
	case t.text == "__builtin_va_arg" || t.text == "__builtin_convertvector":
		instead[u.until(i+2, ",")], instead[int(next.match)] = ",sizeof(", "))"
	case t.text == "__builtin_bit_cast":
		instead[i+1], instead[u.until(i+2, ",")] = "(sizeof(", "),"
	case t.text == "__builtin_types_compatible_p":
		instead[i], instead[u.until(i+2, ",")] = "sizeof", ")+sizeof("
	}
	return 0, nil
}

// until returns the first token from i on that is stop or closes the brackets around i.
func (u *unit) until(i int, stop string) int {
	for ; i < len(u.tokens)-1; i++ {
		switch t := &u.tokens[i]; {
		case t.match > 0:
			i = int(t.match)
		case t.text == stop || t.text == ")" || t.text == "]" || t.text == "}":
			return i
		}
	}
	return i
}

// markAttributes sets the roles in the attribute list that opens at open.
func (u *unit) markAttributes(open int) {
	for i := open + 1; i < int(u.tokens[open].match); i++ {
		t := &u.tokens[i]
		if t.kind == identifier {
			t.role = attributeName
		}
		if t.text != "(" {
			continue
		}
		switch strings.Trim(u.tokens[i-1].text, "_") {
		case "format", "mode", "access", "availability", "enum_extensibility", "counted_by":
			u.tokens[i+1].role = notAName
		case "alias", "ifunc", "weakref":
			u.tokens[i+1].role = symbolText
		}
		i = int(t.match)
	}
}

// markAsm sets the roles in the assembler statement or label at i, and returns its last token.
func (u *unit) markAsm(i int) (int, error) {
	open := i + 1
	for u.tokens[open].kind == identifier { // volatile, goto, inline
		open++
	}
	if u.tokens[open].text != "(" || u.tokens[open+1].kind != stringLiteral {
		return 0, nil
	}
	end := int(u.tokens[open].match)
	for j := open + 1; j < end; j++ {
		switch t := &u.tokens[j]; {
		case t.text == "(":
			j = int(t.match) // an operand, which is an ordinary expression
		case t.kind == identifier:
			t.role = notAName // an operand's name, or a label
		}
	}
	u.tokens[open+1].role = symbolText
	if definesSymbol(u.stringAt(open + 1)) {
		return 0, fmt.Errorf("the assembler at %s defines a symbol, which cannot be renamed", u.tokens[i].where())
	}
	return end, nil
}

// definesSymbol reports whether assembler text has a macro, or a label that is not local to one copy of it.
func definesSymbol(asm string) bool {
	for line := range strings.FieldsFuncSeq(unescape.Replace(asm), func(r rune) bool { return r == '\n' || r == ';' }) {
		line = strings.TrimSpace(line)
		label, _, found := strings.Cut(line, ":")
		if hasPrefix(line, ".macro", ".set", ".equ") || found && label != "" && !isDigit(label[0]) && !strings.ContainsAny(label, " %") {
			return true
		}
	}
	return false
}
