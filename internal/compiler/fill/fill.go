// Package fill joins short lines of generated code, so that less of it stands in a user's repository.
package fill

import (
	"regexp"
	"slices"
	"strings"
)

// width is the longest line that joining makes, in bytes.
const width = 200

// Lines joins the neighbouring items of a block, and puts a block on one line if it fits.
// An item is a line that ends with one of the bytes in ends. A block opens at the end of a line
// and closes at the start of another. Preprocessor directives stay as they are.
func Lines(text, ends string) string {
	var out []string
	isItem := func(line string) bool {
		line = strings.TrimSpace(line)
		return line != "" && line[0] != '#' && line[0] != '}' && strings.Contains(ends, line[len(line)-1:])
	}
	// join moves the last n lines up to the one before them, if they fit.
	join := func(n int) {
		first := len(out) - 1 - n
		joined := out[first]
		for _, line := range out[first+1:] {
			if joined += " " + strings.TrimSpace(line); len(joined) > width {
				return
			}
		}
		out = append(out[:first], joined)
	}
	for line := range strings.SplitSeq(text, "\n") {
		out = append(out, line)
		closes := strings.HasPrefix(strings.TrimSpace(line), "}") && !strings.HasSuffix(line, "{")
		if n := len(out); n >= 3 && closes && isItem(out[n-2]) && opens(out[n-3]) {
			join(2)
		}
		if n := len(out); n >= 2 && isItem(out[n-1]) && isItem(out[n-2]) {
			join(1)
		}
	}
	return strings.Join(out, "\n")
}

func opens(line string) bool { return strings.HasSuffix(line, "{") && line[0] != '#' }

var definition = regexp.MustCompile(`^(\w+) := ([^;]*[^;{(,])$`)

// Definitions joins neighbouring Go statements of the form x := e, where the later uses nothing
// that the earlier defines. Lines must not be indented. Those that hold effectful stay apart.
func Definitions(code, effectful string) string {
	var out, names, values []string
	for line := range strings.SplitSeq(code, "\n") {
		match := definition.FindStringSubmatch(line)
		if match == nil || strings.Contains(line, effectful) {
			out, names, values = append(out, line), nil, nil
			continue
		}
		uses := func(name string) bool { return strings.Contains(match[2], name) }
		if len(names) == 0 || slices.ContainsFunc(names, uses) || len(out[len(out)-1])+len(line) > width {
			out, names, values = append(out, ""), nil, nil
		}
		names, values = append(names, match[1]), append(values, match[2])
		out[len(out)-1] = strings.Join(names, ", ") + " := " + strings.Join(values, ", ")
	}
	return strings.Join(out, "\n")
}
