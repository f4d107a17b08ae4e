package unity

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestLex(t *testing.T) {
	tokens, err := lex("# 7 \"a \\\"3\\\".h\" 1 3\r\n#define X\n{0x1, 2,3, -4}")
	require.NoError(t, err)
	assert.Equal(t, "0x1, 2,3", tokens[2].text)
	assert.Equal(t, `a "3".h:8`, tokens[2].where())
	assert.True(t, tokens[2].origin.system)

	_, err = lex("{1,\n#embed \".\" __gnu__::__base64__(\"AA==\")\n}")
	assert.ErrorContains(t, err, "#embed")
}

// Lexing loses nothing but white space and directives, and each bracket is paired with a later one.
func FuzzLex(f *testing.F) {
	f.Add("# 1 \"a b.c\"\n# 12 \"/usr/include/x.h\" 1 3 4\n#pragma pack(1)\nint a[] = {1, 2e+3, 1'000};\n")
	f.Add("p->x-- > L'\\'' ? u8\"caf\xe9\\\"\" : f(...) <% %>")
	f.Fuzz(func(t *testing.T, text string) {
		tokens, err := lex(text)
		if err != nil {
			return
		}
		var joined strings.Builder
		for i, token := range tokens {
			joined.WriteString(token.text)
			if token.match > 0 {
				require.Greater(t, int(token.match), i)
				require.Contains(t, ")]}", tokens[token.match].text)
			}
		}
		if !strings.ContainsAny(text, "#<>") {
			blank := func(r rune) bool { return r <= ' ' }
			assert.Equal(t, strings.Join(strings.FieldsFunc(text, blank), ""), strings.Join(strings.FieldsFunc(joined.String(), blank), ""))
		}
	})
}

// Whatever the preprocessor lets through is refused or merged, with no panic and no endless loop.
func FuzzMergeText(f *testing.F) {
	f.Add("typedef struct s { int n; } T; static T n = {.n = 1}; int f(x) int x; { for (int n;;) return n + __func__[0]; }")
	f.Add("#pragma pack(push, 1)\nenum { A }; extern inline int g(void) __asm__(\"h\") __attribute__((weak, section(\"s\"))); typeof(g) h;")
	f.Add("static void f(void) { struct s *p; int (*a)[A]; void in(void) {} __builtin_offsetof(struct s, n); asm(\"f\" :: \"r\"(p)); }")
	f.Fuzz(func(t *testing.T, text string) {
		units := []*unit{{}, {}}
		for _, u := range units {
			if u.analyse(text) != nil {
				return
			}
		}
		_ = checkDuplicates(units) // most definitions are duplicates here, and the rest must cope anyway
		reconcile(units)
		unifyTypes(units)
		if !separateLookalikes(units) && chooseNames(units) {
			assert.True(t, strings.HasPrefix(string(write(units, false)), Header))
		}
	})
}
