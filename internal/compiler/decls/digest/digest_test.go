package digest_test

import (
	"go/ast"
	"go/token"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/compiler/decls"
	"github.com/troika/troika/internal/compiler/decls/digest"
)

const source = `package p

import (
	"a/lib" // a brace: {
	. "a/dot"
)

const (
	_ = iota
	one
	gain, steps float32 = 2, 100
)

var table = [...]int{1, 2}

type pair[T any] struct{ a, b T }

func (p *pair[T]) sum() T { return p.a + p.b }

var text = "func k() {" + ` + "`)`" + ` + string('}')

//troika:kernel reduce=sum
func k(i int, a []int) int {
	a[i]++
	return min(lib.F(a[i], 1e3), Dot, one) + table[i&1]
}
`

func read(newer bool, files ...string) *digest.Package {
	p := &digest.Package{}
	for _, src := range files {
		p.Add([]byte(src), newer)
	}
	return p
}

func TestEdits(t *testing.T) {
	uses := []abi.Decl{{Name: "k", Imports: []string{"lib a/lib", ". a/dot"}}, {Name: "one"}, {Name: "gain"}, {Name: "table"}, {Name: "pair"}, {Name: "pair.sum"}, {Name: "min"}}
	for i := range uses {
		uses[i].Digest = read(false, source).Sum(uses[i])
		require.Equal(t, uses[i].Name == "min", uses[i].Digest == "", uses[i].Name)
	}
	assert.Equal(t, []string{"k"}, read(false, source).Kernels())
	for _, c := range []struct{ old, new, added, changed string }{
		{old: "a[i]++\n", new: "/* } */ a[ i ] ++; // why\n"},
		{old: "1e3)", new: "\n1E3,\n)"},
		{old: "\n", new: "\r\n"},
		{old: "reduce=sum", new: "  reduce=sum // a total\n// More words."},
		{old: "2, 100", new: "2, 200"},
		{old: `"a/lib"`, new: "lib `a/lib`\n\"a\"\n\"b/i\""},
		{old: "var table = [...]int{1, 2}", added: "package p\nvar (\n\tother = table[0] & table[1]\n\ttable = [...]int{1, 2}\n)"},
		{old: "a[i]++", new: "a[i]--", changed: "k"},
		{old: "reduce=sum", new: "reduce=max", changed: "k"},
		{old: "a/lib", new: "b/lib", changed: "k"},
		{old: `"a/lib"`, new: "old \"a/lib\"\n\"b/lib\"", changed: "k"},
		{old: "a/dot", new: "b/dot", changed: "k"},
		{old: "_ = iota", new: "_ = iota\n_", changed: "one"},
		{old: "2, 100", new: "3, 100", changed: "gain"},
		{old: "gain, steps", new: "steps, gain", changed: "gain"},
		{old: "float32", new: "float64", changed: "gain"},
		{old: "p.a + p.b", new: "p.a - p.b", changed: "pair.sum"},
		{old: "a, b T", new: "b, a T", changed: "pair"},
		{added: "package p\nfunc min(x ...int) int { return 0 }", changed: "min"},
		{added: "package p\nfunc init() { table[0] = 3 }", changed: "table"},
	} {
		files := []string{strings.ReplaceAll(source, c.old, c.new), c.added}
		for _, use := range uses {
			want := digest.Same
			if use.Name == c.changed {
				want = digest.Changed
			}
			assert.Equal(t, want, read(false, files...).Compare(use), "%s after %+v", use.Name, c)
			assert.Equal(t, digest.Unsure, read(true, files...).Compare(use))
		}
	}
}

func TestWrites(t *testing.T) {
	for want, list := range [][]string{
		{"x = v[0]", "x = y & v[i].f", "if v[0] == 1 || v[1] <= 2 {}", "f(v[0], y); x = 1", "v, w := 1, 2; v++", "x.v = 1", "}\nfunc g(v []T) { v[0] = 1", "for i := range v {}", "x = len(v)", "x[v[0]] = 1", "x = y && v[0]", "x = v[0] - -1"},
		{"v = nil", "v[i].f += 1", "v[0]++", "x, v[1], y[2] = f()", "f(&v[0])", "return &v", "f(v[1:])", "v[0].set()", "(v)[0] = 1", "*(&v) = x", "v[0] <<= 1", "for v[0] = range 3 {}", "for _, v := range 3 { v++ }; v = nil", "{ var v int; v++ }; v = nil", "f(v)", "x := v"},
	} {
		for _, body := range list {
			assert.Equal(t, want, read(false, "package p\nvar v []T\nfunc f() { "+body+" }").Writes("v", true), body)
		}
	}
}

// The declarations must be those that Go's own parser finds.
func TestSplitsAsGoDoes(t *testing.T) {
	names, err := filepath.Glob("../../*/*.go")
	require.NoError(t, err)
	require.NotEmpty(t, names)
	for _, name := range names {
		src, err := os.ReadFile(name)
		require.NoError(t, err)
		var set decls.Set
		require.NoError(t, set.Add(token.NewFileSet(), name, src))
		p := read(false, string(src))
		for name, d := range set.ByName {
			sum := p.Sum(abi.Decl{Name: name})
			require.NotEmpty(t, sum, name)
			if _, ok := d.Node.(*ast.FuncDecl); ok && d.Directives() == nil {
				text := src[d.Node.Pos()-d.File.FileStart : d.Node.End()-d.File.FileStart]
				require.Equal(t, read(false, string(text)).Sum(abi.Decl{Name: name}), sum, name)
			}
		}
	}
}

func FuzzAnyText(f *testing.F) {
	for i := 0; i < len(source); i += 7 {
		f.Add(source[:i])
	}
	f.Fuzz(func(t *testing.T, src string) {
		p := read(false, src)
		digest.Constraint("a.go", []byte(src))
		for _, name := range []string{"k", "table", "gain", "one", "pair.sum"} {
			use := abi.Decl{Name: name, Shared: true}
			use.Digest = p.Sum(use)
			require.NotEqual(t, digest.Changed, p.Compare(use))
		}
	})
}

func TestConstraint(t *testing.T) {
	for _, c := range [][3]string{
		{"linux.go", "package p\n//go:build a\n", ""},
		{"a_linux_arm64_test.go", "", "arm64 && linux"},
		{"a_windows.go", "// Copyright\n\n//go:build a || !b\r\n// +build c\n\npackage p", "windows && (a || !b)"},
		{"a.go", "// +build c\n\npackage p", "c"},
	} {
		got := ""
		if x := digest.Constraint(c[0], []byte(c[1])); x != nil {
			got = x.String()
		}
		assert.Equal(t, c[2], got, c[0])
	}
}
