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
	maxNesting = 1000
)

type tokenKind uint8

const (
	punctuator tokenKind = iota
	identifier
	number // or a character constant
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
type origin struct{ quoted string }

func (t *token) where() string {
	return fmt.Sprintf("%s:%d", strings.Trim(t.origin.quoted, `"`), t.line)
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isWordByte(c byte) bool {
	return 'a' <= c|0x20 && c|0x20 <= 'z' || isDigit(c) || c == '_' || c == '$' || c == '\\' || c >= 0x80
}

// lex splits a preprocessor's output and pairs its brackets. The first and last tokens are empty sentinels.
func lex(text string) ([]token, error) {
	if len(text) > maxBytes {
		return nil, fmt.Errorf("it is over %d MiB once preprocessed", maxBytes>>20)
	}
	from, line, spaced := &origin{quoted: `""`}, int32(1), true
	tokens := append(make([]token, 0, len(text)/4), token{origin: from})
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
		switch {
		case kind == directive && !hasPrefix(t.text, "#pragma", "#ident"):
			if o, next, ok := lineMarker(t.text); ok {
				from, line = o, next-1
			}
			continue
		case kind == identifier && hasPrefix(text, `"`) && strings.HasSuffix(t.text, "R") && len(t.text) <= 3:
			return nil, fmt.Errorf("%s has a raw string", t.where())
		case kind != punctuator:
		case strings.Contains("([{", t.text):
			if open = append(open, len(tokens)); len(open) > maxNesting {
				return nil, fmt.Errorf("%s nests brackets more than %d deep", t.where(), maxNesting)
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
		n := 1
		for n < len(s) && (isWordByte(s[n]) || s[n] == '.' || (s[n] == '+' || s[n] == '-') && (s[n-1]|0x20 == 'e' || s[n-1]|0x20 == 'p')) {
			n++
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
	case c == '-' && hasPrefix(s, "->", "--"):
		return punctuator, 2
	case strings.HasPrefix(s, "..."):
		return punctuator, 3
	}
	return punctuator, 1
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
	return &origin{quoted: rest[:quotedLen(rest)]}, int32(n), true
}

// words returns the identifiers and numbers in a pragma or an assembler string.
func words(s string) []string {
	return strings.FieldsFunc(unescape.Replace(s), func(r rune) bool { return r < 0x80 && (r == '$' || !isWordByte(byte(r))) })
}

var unescape = strings.NewReplacer(`\n`, "\n", `\t`, " ")
