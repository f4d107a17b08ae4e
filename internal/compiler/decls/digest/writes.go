package digest

import "bytes"

// Writes counts the places in p that may change the variable with a name, or let
// other code do so. shared says that a copy of it would, as that of a slice does.
// It goes by spelling, so it may count too many.
func (p *Package) Writes(name string, shared bool) (count int) {
	for _, f := range p.files {
		for _, d := range f.decls {
			if d.index > 0 || !bytes.Contains(d.text, []byte(name)) {
				continue
			}
			list := tokens(d.text)
			for i := firstUse(list, d.keyword); i < len(list); i++ {
				if string(list[i]) == name && mayWrite(list[:i], list[i+1:], shared) {
					count++
				}
			}
		}
	}
	return count
}

// firstUse passes the names that a declaration declares.
func firstUse(list [][]byte, keyword string) int {
	i := 1
	for keyword != "func" && i < len(list) && is(list[i], ',') {
		i += 2
	}
	return i
}

// mayWrite judges a mention of a variable by the tokens on each side of it.
func mayWrite(before, after [][]byte, shared bool) bool {
	back := func(n int) []byte {
		if n > len(before) {
			return semicolon
		}
		return before[len(before)-n]
	}
	if is(back(1), '.') && isName(back(2)) && len(before) >= 2 { // the variable of an imported package, or a field
		before = before[:len(before)-2]
	}
	whole := true
	for len(after) > 1 {
		switch {
		case is(after[0], '['):
			end, slices := closing(after)
			if after, whole = after[end:], false; slices {
				return true
			}
		case is(after[0], '.'):
			if after, whole = after[2:], false; len(after) > 0 && is(after[0], '(') {
				return true // a method may take its address
			}
		case is(after[0], ')') && is(back(1), '(') && !endsOperand(back(2)):
			before, after = before[:len(before)-1], after[1:]
		default:
			measured := string(back(1)) == "range" || is(back(1), '(') && (string(back(2)) == "len" || string(back(2)) == "cap")
			return is(back(1), '&') && !is(back(2), '&') && !endsOperand(back(2)) || assigned(after) || shared && whole && !measured
		}
	}
	return is(back(1), '&') || shared && whole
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
		case "++", "--", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>=", "&^=":
			return true
		case "=":
			return len(list) == 1 || !is(list[1], '=')
		}
	}
	return false
}
