package digest

import "bytes"

// lexer cuts Go source into words, literals and single marks, with a semicolon
// wherever Go reads one. It does not mind if the source is not Go.
type lexer struct {
	src     []byte
	at      int // the end of the latest token
	start   int
	endable bool // a line break here is a semicolon
}

var semicolon = []byte(";")

var inWord, notable [256]bool

func init() {
	for c := range inWord {
		inWord[c] = c == '_' || isDigit(byte(c)) || 'a' <= c|0x20 && c|0x20 <= 'z' || c >= 0x80
	}
	for _, c := range []byte("()[]{}\"'`/") {
		notable[c] = true
	}
}

func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isOpener(c byte) bool { return c == '(' || c == '[' || c == '{' }
func isCloser(c byte) bool { return c == ')' || c == ']' || c == '}' }
func isQuote(c byte) bool  { return c == '"' || c == '\'' || c == '`' }
func isName(t []byte) bool { return len(t) > 0 && inWord[t[0]] && !isDigit(t[0]) }

// is reports whether a token is the given mark.
func is(t []byte, mark byte) bool { return len(t) == 1 && t[0] == mark }

// leads reports whether a word is a keyword that cannot end a statement.
func leads(word []byte) bool {
	switch string(word) {
	case "case", "chan", "const", "default", "defer", "else", "for", "func", "go", "goto", "if", "import",
		"interface", "map", "package", "range", "select", "struct", "switch", "type", "var":
		return true
	}
	return false
}

// next returns the next token, or nil at the end.
func (l *lexer) next() []byte {
	if l.skipSpace() && l.endable {
		l.endable = false
		return semicolon
	}
	if l.start = l.at; l.at == len(l.src) {
		return nil
	}
	c := l.src[l.at]
	switch l.at++; {
	case inWord[c]:
		for l.at < len(l.src) && (inWord[l.src[l.at]] || isDigit(c) && l.src[l.at] == '.') {
			l.at++
		}
		l.endable = !leads(l.src[l.start:l.at])
	case isQuote(c):
		l.at, l.endable = endOfLiteral(l.src, l.start), true
	case (c == '+' || c == '-') && l.at < len(l.src) && l.src[l.at] == c:
		l.at, l.endable = l.at+1, true
	default:
		l.endable = isCloser(c)
	}
	return l.src[l.start:l.at]
}

// skipSpace passes space and comments, and reports whether a line ends among them.
func (l *lexer) skipSpace() (ends bool) {
	for l.at < len(l.src) {
		switch c := l.src[l.at]; c {
		case ' ', '\t', '\r', '\n':
			l.at, ends = l.at+1, ends || c == '\n'
		case '/':
			end := endOfComment(l.src, l.at)
			if end == l.at {
				return ends
			}
			l.at, ends = end, ends || bytes.IndexByte(l.src[l.at:end], '\n') >= 0
		default:
			return ends
		}
	}
	return true
}

// outer is next, but gives only the opening bracket of all that a pair holds.
// Most of a file is passed here, several times as fast as by next.
func (l *lexer) outer() []byte {
	t := l.next()
	if t == nil || !isOpener(t[0]) {
		return t
	}
	src, at := l.src, l.at
	for depth := 1; depth > 0 && at < len(src); {
		for at < len(src)-1 && !notable[src[at]] {
			at++
		}
		switch c := src[at]; {
		case c == '/':
			at = max(endOfComment(src, at), at+1)
		case isQuote(c):
			at = endOfLiteral(src, at)
		case isOpener(c):
			at, depth = at+1, depth+1
		case isCloser(c):
			at, depth = at+1, depth-1
		default:
			at++
		}
	}
	l.at, l.endable = at, true
	return t
}

// endOfComment returns at unless a comment starts there.
func endOfComment(src []byte, at int) int {
	if at+1 == len(src) || src[at+1] != '/' && src[at+1] != '*' {
		return at
	}
	end := "\n"
	if src[at+1] == '*' {
		end = "*/"
	}
	if i := bytes.Index(src[at+2:], []byte(end)); i >= 0 {
		return at + 2 + i + len(end)
	}
	return len(src)
}

func endOfLiteral(src []byte, start int) int {
	quote := src[start]
	for at := start + 1; at < len(src); at++ {
		if src[at] == quote {
			return at + 1
		}
		if src[at] == '\\' && quote != '`' {
			at++
		}
	}
	return len(src)
}

func tokens(src []byte) (list [][]byte) {
	l := lexer{src: src}
	for t := l.next(); t != nil; t = l.next() {
		list = append(list, t)
	}
	return list
}
