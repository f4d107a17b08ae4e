package header

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

const library = `/* A comment, and "/* a string */
#define TK_TEXT "/* kept */"
#define TK_UNUSED 1
#if defined(TK_CUDA)
#define TK_WHERE 1
#else
#define TK_WHERE 2
#endif
#define TK_P_f32 "ps"
#define TK_P_f64 "pd"
#define TK_OP(T) \
  TK_P_##T
#define TK_N (TK_BYTES / 8)
enum { TK_ONE = 1, TK_TWO = 2 };
typedef struct { int tk_field; } tk_pair;
static int tk_lanes(tk_pair p) {
  return TK_N;
}
#if TK_BYTES == 64
#define TK_WIDE 1
#elif TK_BYTES == 32
#define TK_MIDDLE 1
#else
#define TK_NARROW 1
#endif
`

func TestOnlyWhatIsUsedRemains(t *testing.T) {
	l := Parse(library)
	for code, want := range map[string][2]string{
		"TK_TEXT TK_WHERE": {"#define TK_TEXT \"/* kept */\"\n#define TK_WHERE 2\n", ""},
		"TK_OP(f64)":       {"#define TK_P_f64 \"pd\"\n#define TK_OP(T) TK_P_##T\n", ""},
		"TK_TWO":           {"enum { TK_ONE = 1, TK_TWO = 2 };\n", ""},
		"TK_MIDDLE":        {"", "#if TK_BYTES == 64\n#elif TK_BYTES == 32\n#define TK_MIDDLE 1\n#endif\n"},
		"tk_lanes(p)": {
			"#define TK_N (TK_BYTES / 8)\ntypedef struct { int tk_field; } tk_pair;\n",
			"#define tk_lanes TK_ISA(tk_lanes)\nstatic int tk_lanes(tk_pair p) {\nreturn TK_N;\n}\n",
		},
	} {
		assert.Equal(t, "#ifndef TK_LIBRARY\n#define TK_LIBRARY\n"+want[0]+"#endif\n"+want[1], l.For(code), code)
	}
}
