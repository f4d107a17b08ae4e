package unity

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// Limits on one preprocessed file. A file past them stays separate.
const (
	maxBytes   = 64 << 20
	maxTokens  = 4_000_000
	maxNesting = 1000
)

// errLimit is wrapped by the error for a file that is past a limit.
var errLimit = errors.New("it is too large to merge")

type tokenKind uint8

const (
	punctuator tokenKind = iota
	identifier
	number // or a character constant, or a row of numbers with commas between them
	stringLiteral
	directive // a whole #pragma or #ident line
)

// A token is a piece of preprocessed text.
type token struct {
	text   string
	entity *entity // what an identifier names, if that is at file scope
	origin *origin
	line   int32
	match  int32 // for an opening bracket, the index of its partner
	kind   tokenKind
	role   role
	spaced bool // white space comes before it
}

// An origin is a file as a line marker names it.
type origin struct {
	quoted string
	system bool // a system header
}

func (t *token) where() string {
	file, err := strconv.Unquote(t.origin.quoted)
	if err != nil {
		file = t.origin.quoted
	}
	return fmt.Sprintf("%s:%d", file, t.line)
}

// attribute returns the name of the attribute that t is, without underscores round it, or "".
func (t *token) attribute() string {
	if t.role != attributeName {
		return ""
	}
	return strings.Trim(t.text, "_")
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isWordByte(c byte) bool {
	return 'a' <= c|0x20 && c|0x20 <= 'z' || isDigit(c) || c == '_' || c == '$' || c == '\\' || c >= 0x80
}

// lex splits a preprocessor's output and pairs its brackets. The first and last tokens are empty sentinels.
func lex(text string) ([]token, error) {
	from, line, spaced := &origin{quoted: `""`}, int32(1), true
	tokens := append(make([]token, 0, min(len(text)/4, maxTokens/16)), token{origin: from})
	var open []int
	for text != "" {
		if c := text[0]; c <= ' ' {
			if c == '\n' {
				line++
			}
			text, spaced = text[1:], true
			continue
		}
		kind, n := scan(text)
		t := token{text: text[:n], kind: kind, origin: from, line: line, spaced: spaced}
		text, spaced = text[n:], false
		if bracket, ok := digraphs[t.text]; ok {
			t.text = bracket
		}
		switch {
		case len(tokens) > maxTokens:
			return nil, fmt.Errorf("%w: it has over %d million tokens", errLimit, maxTokens/1_000_000)
		case kind == directive && !hasPrefix(t.text, "#pragma", "#ident"):
			if o, next, ok := lineMarker(t.text); ok {
				from, line = o, next-1
			} else if !hasPrefix(t.text, "#define ", "#undef ") { // -g3 leaves those in
				return nil, fmt.Errorf("the preprocessor left %.20q at %s", t.text, t.where())
			}
			continue
		case kind == identifier && hasPrefix(text, `"`) && strings.HasSuffix(t.text, "R") && len(t.text) <= 3:
			return nil, fmt.Errorf("%s has a raw string", t.where())
		case kind != punctuator:
		case strings.Contains("([{", t.text):
			if open = append(open, len(tokens)); len(open) > maxNesting {
				return nil, fmt.Errorf("%w: %s nests brackets more than %d deep", errLimit, t.where(), maxNesting)
			}
		case strings.Contains(")]}", t.text):
			if len(open) == 0 {
				return nil, fmt.Errorf("%s closes a bracket that is not open", t.where())
			}
			tokens[open[len(open)-1]].match = int32(len(tokens))
			open = open[:len(open)-1]
		}
		tokens = append(tokens, t)
	}
	if len(open) > 0 {
		return nil, errors.New("a bracket is not closed")
	}
	return append(tokens, token{origin: from}), nil
}

var digraphs = map[string]string{"<:": "[", ":>": "]", "<%": "{", "%>": "}"}

// scan returns the kind and length of the token that starts s. Operators come
// a byte at a time, except where that could hide or fake a member access.
func scan(s string) (tokenKind, int) {
	switch c := s[0]; {
	case c == '#':
		line, _, _ := strings.Cut(s, "\n")
		return directive, len(strings.TrimSuffix(line, "\r"))
	case c == '"':
		return stringLiteral, quotedLen(s)
	case c == '\'':
		return number, quotedLen(s)
	case isDigit(c) || c == '.' && len(s) > 1 && isDigit(s[1]):
		n := numberLen(s)
		for strings.HasPrefix(s[n:], ",") { // an embedded file is millions of numbers
			next := strings.TrimLeft(s[n+1:], " ")
			if next == "" || !isDigit(next[0]) {
				break
			}
			n = len(s) - len(next) + numberLen(next)
		}
		return number, n
	case isWordByte(c):
		n := 1
		for n < len(s) && isWordByte(s[n]) {
			n++
		}
		if word := s[:n]; (word == "L" || word == "u" || word == "U" || word == "u8") && hasPrefix(s[n:], `"`, "'") {
			kind, rest := scan(s[n:])
			return kind, n + rest
		}
		return identifier, n
	case c == '-' && hasPrefix(s, "->", "--"), digraphs[s[:min(2, len(s))]] != "":
		return punctuator, 2
	case strings.HasPrefix(s, "..."):
		return punctuator, 3
	}
	return punctuator, 1
}

func numberLen(s string) int {
	for n := 1; n < len(s); n++ {
		switch c := s[n]; {
		case isWordByte(c) || c == '.':
		case (c == '+' || c == '-') && (s[n-1]|0x20 == 'e' || s[n-1]|0x20 == 'p'):
		case c == '\'' && n+1 < len(s) && isWordByte(s[n+1]): // a digit separator
		default:
			return n
		}
	}
	return len(s)
}

func quotedLen(s string) int {
	for n := 1; n < len(s); n++ {
		switch s[n] {
		case '\\':
			n++
		case s[0]:
			return n + 1
		case '\n':
			return n
		}
	}
	return len(s)
}

// lineMarker reads a line such as
//
//	# 12 "stdio.h" 1 3
func lineMarker(s string) (from *origin, line int32, ok bool) {
	digits, rest, _ := strings.Cut(strings.TrimPrefix(s, "# "), " ")
	n, err := strconv.ParseInt(digits, 10, 32)
	if err != nil || !strings.HasPrefix(rest, `"`) {
		return nil, 0, false
	}
	end := quotedLen(rest)
	return &origin{quoted: rest[:end], system: strings.Contains(rest[end:], " 3")}, int32(n), true
}

// words returns the identifiers and numbers in a pragma or an assembler string.
func words(s string) []string {
	return strings.FieldsFunc(unescape.Replace(s), func(r rune) bool { return r < 0x80 && (r == '$' || !isWordByte(byte(r))) })
}

var unescape = strings.NewReplacer(`\n`, "\n", `\t`, " ")
