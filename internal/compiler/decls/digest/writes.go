package digest

import (
	"bytes"
	"slices"
	"strings"
)

// Writes counts the places in p that may change the variable with a name, or let
// other code do so. The name is ".v" for a variable of an imported package. shared
// says that a copy can change it, as that of a slice can. Writes goes by spelling,
// so it may count too many.
func (p *Package) Writes(name string, shared bool) (count int) {
	name, imported := strings.CutPrefix(name, ".")
	for _, f := range p.files {
		for _, d := range f.decls {
			if d.index == 0 && d.keyword != "type" && bytes.Contains(d.text, []byte(name)) {
				count += d.writes(name, imported, shared)
			}
		}
	}
	return count
}

func (d *decl) writes(name string, imported, shared bool) (count int) {
	// The semicolons at each end save tests of length.
	list := slices.Concat([][]byte{semicolon, semicolon, semicolon, semicolon}, tokens(d.text), [][]byte{semicolon})
	depth, hiddenFrom := 0, -1     // a local variable has the name, from that depth of braces
	heading := d.keyword == "func" // the next block is the scope of what is declared now
	for i := 5; i < len(list); i++ {
		switch t := string(list[i]); {
		case t == "if" || t == "for" || t == "switch":
			heading = true
		case t == "{":
			depth, heading = depth+1, false
		case t == "}":
			if depth--; depth < hiddenFrom {
				hiddenFrom = -1
			}
		case t != name || is(list[i-1], '.') != imported:
		case imported:
			if mayWrite(list[:i-2], list[i+1:], shared) {
				count++
			}
		case hiddenFrom >= 0 && depth >= hiddenFrom:
		case depth == 0 && (heading || is(list[i-1], ',') && !slices.ContainsFunc(list[:i], isEquals)), declares(list[i-1], list[i+1:]):
			if heading {
				hiddenFrom = depth + 1
			} else if depth > 0 {
				hiddenFrom = depth
			}
		case mayWrite(list[:i], list[i+1:], shared):
			count++
		}
	}
	return count
}

func isEquals(t []byte) bool { return is(t, '=') }

// declares reports whether the name between some tokens is being declared.
func declares(before []byte, after [][]byte) bool {
	for len(after) > 2 && is(after[0], ',') && isName(after[1]) {
		after = after[2:]
	}
	return string(before) == "var" || len(after) > 1 && is(after[0], ':') && is(after[1], '=')
}

// mayWrite judges a mention of a variable by the tokens on each side of it.
func mayWrite(before, after [][]byte, shared bool) bool {
	back := func(n int) []byte { return before[len(before)-n] }
	for whole := true; ; {
		switch {
		case is(after[0], '['):
			end, slices := closing(after)
			if after, whole = after[min(end, len(after)-1):], false; slices {
				return true
			}
		case is(after[0], '.') && len(after) > 2:
			if after, whole = after[2:], false; is(after[0], '(') {
				return true // a method may take its address
			}
		case is(after[0], ')') && is(back(1), '(') && !endsOperand(back(2)):
			before, after = before[:len(before)-1], after[1:]
		default:
			measured := string(back(1)) == "range" || is(back(1), '(') && (string(back(2)) == "len" || string(back(2)) == "cap")
			measured = measured || is(after[0], ':') // a key
			return is(back(1), '&') && !is(back(2), '&') && !endsOperand(back(2)) || assigned(after) || shared && whole && !measured
		}
	}
}

func endsOperand(t []byte) bool {
	return isCloser(t[0]) || isQuote(t[0]) || inWord[t[0]] && !leads(t) && string(t) != "return"
}

// closing returns the length of the subscript that starts list, and whether it has a colon.
func closing(list [][]byte) (end int, slices bool) {
	depth := 0
	for i, t := range list {
		if isOpener(t[0]) {
			depth++
		} else if isCloser(t[0]) {
			depth--
		}
		if slices = slices || depth == 1 && is(t, ':'); depth == 0 {
			return i + 1, slices
		}
	}
	return len(list), slices
}

// assigned reports whether the operand that comes before list is assigned to.
func assigned(list [][]byte) bool {
	if is(list[0], ',') {
		for len(list) > 1 && (is(list[0], ',') || is(list[0], '.') || is(list[0], '*') || isName(list[0]) || is(list[0], '[') || is(list[0], '(')) {
			end, _ := closing(list)
			list = list[min(end, len(list)-1):]
		}
	}
	operator := ""
	for _, t := range list {
		if len(t) > 2 || inWord[t[0]] || isOpener(t[0]) || isQuote(t[0]) {
			break
		}
		switch operator += string(t); operator {
		case "++", "--":
			return len(t) == 2
		case "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>=", "&^=":
			return true
		case "=":
			return len(list) == 1 || !is(list[1], '=')
		}
	}
	return false
}
