package fill

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestLines(t *testing.T) {
	long := strings.Repeat("x", width) + ";"
	for text, want := range map[string]string{
		"a;\nb;\n":                          "a; b;\n",
		"a;\n\nb;\n":                        "a;\n\nb;\n",
		"if (a) {\n\tb;\n\tc;\n}\nd;\n":     "if (a) { b; c; } d;\n",
		"a;\n#define B b;\nc;\n":            "a;\n#define B b;\nc;\n",
		"f() {\n#if A\n\ta;\n#endif\n}\n":   "f() {\n#if A\n\ta;\n#endif\n}\n",
		"do {\n\t" + long + "\n\tb;\n}\n":   "do {\n\t" + long + "\n\tb;\n}\n",
		"if (a) {\nb;\n} else {\nc;\n}\nd;": "if (a) {\nb;\n} else { c; }\nd;",
	} {
		assert.Equal(t, want, Lines(text, ";}"))
	}
}

func TestDefinitions(t *testing.T) {
	for code, want := range map[string]string{
		"a := 1\nb := x[2]\nc := a\nd := 3\n": "a, b := 1, x[2]\nc, d := a, 3\n",
		"a := 1\nb, c := f()\nd := 2\n":       "a := 1\nb, c := f()\nd := 2\n",
		"a := 1\nb := p.Next()\n":             "a := 1\nb := p.Next()\n",
		"a := 1\nb := []int{\n2,\n}\n":        "a := 1\nb := []int{\n2,\n}\n",
	} {
		assert.Equal(t, want, Definitions(code, "p."))
	}
}
