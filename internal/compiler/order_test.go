package compiler_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/internal/compiler"
	"github.com/troika/troika/internal/compiler/fixture"
)

var (
	orderSeed  = flag.Uint64("order.seed", 1, "the seed of TestEvaluationOrder's statements")
	orderCount = flag.Int("order.count", 150, "how many random statements it tries")
)

// orderGrammar gives the forms of each symbol. The first forms of each lead soonest to an end.
var orderGrammar = map[string][]string{
	"STMT": {
		"VAR = INT", "VAR = CALL", "VAR += INT", "VAR ^= CALL", "VAR <<= INT", "VAR++", "VAR, VAR = INT, INT", "VAR, VAR = both(PTR, INT)",
		"VAR, _, VAR = INT, CALL, INT", "var a, b = INT, INT; x = 8*a + b", "a, b := INT, CALL; x = 8*a + b", "x = 8*INT + 4*INT + INT", "_ = INT",
		"t = QUAD", "t, n = QUAD, INT", "p = PAIR", "o.list[INT&1] = PAIR", "v := SLICE; x = len(v) + 8*sum(v...)", "v := PTR; *v += 4",
		"if BOOL { x = 9 } else if BOOL { x = 8 }", "for j := 0; j < 3 && BOOL; j++ { x += 4 }", "for j := 0; j < 2; j, VAR = j+1, INT { x += 4 }",
		"switch INT { case INT: x = 7; case INT, INT: x = 8; fallthrough; default: x += 4 * INT }", "switch { case BOOL: x = 7; case BOOL: x = 8 }",
		"switch QUAD { case QUAD: x = 7; case t: x = 8 }", "for range INT { x += 4 }", "for _, v := range QUAD { x = 4*x + v + CALL }",
		"for j, v := range SLICE { x += j * v }", "for VAR = range 3 { x++ }", "for VAR, VAR = range SLICE { x++ }", "for VAR, VAR = range t { x++ }",
		"swap(PTR, INT)", "return INT + 4*INT",
	},
	"VAR": {"n", "k", "p.a", "*q", "t[n]", "s[k]", "t[INT]", "s[INT]", "m[INT][INT]", "o.list[INT&1].b", "o.a", "*PTR", "SLICE[INT&1]", "pt[INT]"},
	"PTR": {"&n", "&n", "&k", "q", "&VAR", "through(PTR)"},
	"CALL": {
		"next(&n)", "opaque(&k)", "turn(s)", "t.spin()", "next(PTR)", "opaque(PTR)", "swap(PTR, INT)", "turn(SLICE)", "p.bump(INT)", "o.bump(INT)",
		"o.list[INT&1].bump(INT)", "row(SLICE).spin()", "mix(both(PTR, INT))", "same(INT, PTR)", "generic(PTR, &t)", "viaMethod(&p, PTR)", "(*pair).bump(&p, INT)",
	},
	"INT": {
		"n", "k", "next(&n)", "t[n]", "VAR", "VAR", "CALL", "CALL", "CALL", "(INT ^ INT)", "((INT - INT) & 3)", "(INT << INT & 3)", "(INT / (INT + 1))", "(-(INT) & 3)",
		"int(INT)", "int(int8(INT))", "int(float64(INT))", "min(INT, INT)", "max(INT, INT, INT)", "(len(SLICE) & 3)", "bits.OnesCount(uint(INT))", "int(math.Abs(float64(INT)))",
		"mix(INT, INT)", "sum(INT, INT)", "mix(named(INT))", "(PAIR).get(INT)", "number(INT).plus(INT)", "(QUAD)[INT]", "(PAIR).b", "count(BOOL, INT)", "count(BOOL, CALL)",
	},
	"BOOL": {"n < k", "toggle(&n)", "INT < INT", "INT == INT", "(BOOL && BOOL)", "(BOOL || BOOL)", "!(BOOL)", "(BOOL) == (BOOL)", "(true && BOOL)", "PAIR == PAIR", "PAIR != PAIR", "QUAD == QUAD"},
	"PAIR": {"p", "o.pair", "(pair{n, k})", "pair(p)", "(pair{INT, INT})", "(pair{b: INT, a: INT})", "o.list[INT&1]", "same(PAIR, PTR)", "([2]pair{PAIR, PAIR})[INT&1]", "*same(&p, PTR)", "whole(o).list[INT&1]"},
	"QUAD": {"t", "*pt", "quad(s)", "made(&n)", "(quad{INT, INT, 3: INT})", "quad(SLICE)", "made(PTR)", "quad(QUAD)", "same(QUAD, PTR)"},
	"SLICE": {
		"s", "t[:]", "m[n]", "s[n&1:]", "m[INT]", "m[INT][:INT]", "s[INT:INT|2]", "s[n:INT|2]", "s[int(n):INT|2]", "t[(k):INT|3:4]", "t[:n:INT|2]", "([]int{INT, INT, 1, 2})", "rest(SLICE, PTR)",
	},
}

var orderSymbol = regexp.MustCompile(`[A-Z]{3,}`)

func expand(rng *rand.Rand, text string, depth int) string {
	return orderSymbol.ReplaceAllStringFunc(text, func(symbol string) string {
		const endings = 4
		forms := orderGrammar[symbol]
		if depth <= 0 {
			forms = forms[:endings]
		}
		return expand(rng, forms[rng.IntN(len(forms))], depth-1)
	})
}

// orderKernel runs the statement that its index picks, and then shows all its variables.
const orderKernel = `
//troika:kernel
func kernel%[1]d(i int, s, out []int, m [][]int) { out[31] = body%[1]d(i, s, out, m) }

func body%[1]d(i int, s, out []int, m [][]int) int {
	n, k, x, t, p := out[0], out[1], 0, quad(out[2:]), pair{out[6], out[7]}
	o, q, pt := outer{p, [2]pair{{n, k}, {out[8], out[9]}}}, &n, &t
	_, _ = q, pt
	switch i {
%[2]s	}
	for j, v := range [...]int{n, k, x, t[0], t[1], t[2], t[3], p.a, p.b, o.a, o.b, o.list[0].a, o.list[0].b, o.list[1].a, o.list[1].b} {
		out[10+j] = v
	}
	return -1
}
`

// Statements whose helpers change their own operands must give what Go's compiler
// gives, with and without its optimiser.
func TestEvaluationOrder(t *testing.T) {
	statements := []string{
		"t[n] = next(&n)",
		"n = 7; t[n] = swap(&n, 0)",
		"t[n] += next(&n)",
		"x = 4*(n+1) + next(&n)",
		"x = 4*min(n, 9) + next(&n)",
		"x = count(n < 2 && k < 9, next(&n))",
		"x = len(s[n:next(&n)|3])",
		"x = len(s[n+0:next(&n)|3])",
		"x = len(s[int(n):next(&n)|3])",
		"x = count(pair{p.a, p.b} == o.pair, p.bump(1))",
		"x = count(pair(p) == o.pair, p.bump(1))",
		"x = count(p == o.pair, p.bump(1))",
		"x = count(same(o, &k).list[n&1] == pair{n, k}, next(&k))",
		"x = count(whole(o).list[n&1] == o.pair, next(&n))",
		"x = shaped(&n, &p, o.list, s) + 64*shaped((*number)(&k), &t, [2]quad{t, {1}}, s)",
		"x = shapedCopy(&p, &o.pair) + 4*shapedBound(&n, s)",
		"x = o.list[n&1].get(next(&n))",
		"x = quad(s)[0] + 4*turn(s)",
		"x = []int{n}[0] + 4*next(&n)",
	}
	rng := rand.New(rand.NewPCG(*orderSeed, 0))
	for range *orderCount {
		statements = append(statements, expand(rng, "STMT", 3+rng.IntN(2)))
	}
	source := "package order\nimport (\"math\"; \"math/bits\")\nvar _, _ = math.Pi, bits.UintSize\n"
	var kernels, texts []string
	for group := range slices.Chunk(statements, 10) {
		var cases string
		for i, s := range group {
			cases += fmt.Sprintf("\tcase %d: %s\n", i, s)
		}
		source += fmt.Sprintf(orderKernel, len(kernels), cases)
		kernels, texts = append(kernels, fmt.Sprint("kernel", len(kernels))), append(texts, fmt.Sprintf("%#v", group))
	}
	dir := fixture.Module(t, map[string]string{
		"kernels.go": source,
		"list_test.go": fmt.Sprintf("package order\nvar kernels = []func(int, []int, []int, [][]int){%s}\nvar statements = [][]string{%s}\n",
			strings.Join(kernels, ", "), strings.Join(texts, ", ")),
	})
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/order")))
	_, err := compiler.Generate(dir)
	require.NoError(t, err)
	for _, flags := range []string{"", "-N -l"} {
		out, err := fixture.Go(dir, "test", "-vet=off", "-gcflags=.=-dwarf=false "+flags, "-run=TestStatements", ".")
		if err != nil {
			t.Errorf("with flags %q: %v\n%s", flags, err, out)
		}
	}
}

func TestOrderThatDependsOnInliningIsRefused(t *testing.T) {
	dir := fixture.Module(t, map[string]string{"k.go": `package k
func same[T any](v T) T { return v }
func toggle(n *int) bool { *n ^= 1; return true }
//troika:kernel
func k(i int, out []bool, a [][2][2]int) {
	n := 0
	out[i] = (same(a[i])[n] == a[i][0]) == toggle(&n)
}`})
	_, err := compiler.Translate(dir)
	require.ErrorContains(t, err, "k.go:7:12: a later call in this statement may change a subscript of same(a[i])[n]")
	require.ErrorContains(t, err, "to a variable beforehand")
}
