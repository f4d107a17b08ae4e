package main

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/internal/compiler/fixture"
)

const source = `package main

import "` + fixture.Path + `/lib"

type cell struct{ a, b int32 }

//troika:kernel
func smooth(i int, next, u []cell) {
	next[i].a = lib.Half(u[i-1].a + u[i+1].b)
}

func main() { _ = smoothOver }
`

const helper = `package lib

const (
	_ = iota
	shift
)

var bias = [1]int32{0}

func Half(x int32) int32 { return x>>shift + bias[0] }
`

func enter(t *testing.T) {
	t.Chdir(fixture.Module(t, map[string]string{"main.go": source, "lib/lib.go": helper}))
}

// troikagen runs the command, requires its status, and returns what it printed.
func troikagen(t *testing.T, status int, args ...string) string {
	t.Helper()
	var out strings.Builder
	require.Equal(t, status, run(args, &out, &out), out.String())
	return out.String()
}

func write(t *testing.T, name, text string) { fixture.Write(t, ".", map[string]string{name: text}) }

func TestCheckAndExplainWriteNothing(t *testing.T) {
	enter(t)
	assert.Contains(t, troikagen(t, 0, "-explain"), "main.go:8: kernel smooth(i)\n  next: written, proved before launch\n    axis 0: i\n")
	assert.Regexp(t, `(?s)go generate.*troika_gen.go.*smooth`, troikagen(t, 1, "-check", "./..."))
	assert.NoFileExists(t, "troika_gen.go")

	assert.Empty(t, troikagen(t, 0))
	assert.Empty(t, troikagen(t, 0, "-check", "./..."))
	write(t, "lib/lib.go", strings.Replace(helper, ">>", "<<", 1))
	assert.Contains(t, troikagen(t, 1, "-check"), "stale")
}

func TestFiles(t *testing.T) {
	enter(t)
	write(t, "troika_gen.go", "package main // mine\n")
	assert.Contains(t, troikagen(t, 1), "was not written by troikagen")
	assert.NoDirExists(t, "internal")
	require.NoError(t, os.Remove("troika_gen.go"))

	troikagen(t, 0)
	good, err := os.ReadFile("troika_gen.go")
	require.NoError(t, err)
	write(t, "troika_gen.go", string(good[:60])+"\n<<<<<<< a merge went wrong")
	write(t, "internal/troikavec/old.c", string(good))
	before, err := os.Stat("troika_gen_test.go")
	require.NoError(t, err)
	troikagen(t, 0)
	after, err := os.Stat("troika_gen_test.go")
	require.NoError(t, err)
	assert.True(t, os.SameFile(before, after), "a current file was written again")
	assert.NoFileExists(t, "internal/troikavec/old.c")

	write(t, "troika_gen.go", strings.ReplaceAll(string(good), "\n", "\r\n"))
	write(t, "main.go", "\ufeff"+strings.ReplaceAll(source, "\n", "\r\n"))
	troikagen(t, 0, "-check")

	write(t, "main.go", "package main\n")
	assert.Contains(t, troikagen(t, 0), "found no kernels")
	left, err := filepath.Glob("*")
	require.NoError(t, err)
	assert.Equal(t, []string{"go.mod", "go.sum", "lib", "main.go"}, left)
}

func TestMistakes(t *testing.T) {
	enter(t)
	assert.Contains(t, troikagen(t, 2, "-fast"), "usage")
	assert.Contains(t, troikagen(t, 2, ".", "-check"), "flags go before")
	assert.Contains(t, troikagen(t, 1, "./absent"), "absent")
	assert.Contains(t, troikagen(t, 1, "main.go"), "not its files")
	write(t, "main.go", strings.Replace(source, "next[i].a =", "go", 1))
	assert.Regexp(t, `^\..main.go:9:2: a go statement`, troikagen(t, 1))
}

// The user's own go test must notice a change, and only a change that matters.
func TestGeneratedTest(t *testing.T) {
	enter(t)
	troikagen(t, 0)
	out, err := fixture.Go(".", "test", "-c", "-o", "generated.test.exe")
	require.NoError(t, err, out)
	for _, c := range []struct{ file, old, new, want string }{
		{"main.go", "lib.Half(", "lib.Half( // why\n", ""},
		{"lib/lib.go", "{ return x>>shift + bias[0] }", "{\n\treturn x >> shift+bias[0]\n}\nfunc Other() {}", ""},
		{"main.go", "i-1", "i-2", "kernel smooth is stale, since smooth changed; run 'go generate'"},
		{"main.go", "func main", "//troika:kernel\nfunc added(i int) {}\nfunc main", "kernel added has no generated code"},
		{"lib/lib.go", ">>", "<<", "lib.Half changed"},
		{"lib/lib.go", "_ = iota", "_ = iota\n_", "lib.shift changed"},
		{"lib/lib.go", "func Half", "func init() { bias[0]++ }\nfunc Half", "lib.bias changed"},
	} {
		original := map[string]string{"main.go": source, "lib/lib.go": helper}[c.file]
		write(t, c.file, strings.Replace(original, c.old, c.new, 1))
		out, err := exec.Command("./generated.test.exe", "-test.v").CombinedOutput()
		assert.Equal(t, c.want == "", err == nil, "%s\n%s", c.new, out)
		assert.Contains(t, string(out), cmp.Or(c.want, "--- PASS"))
		write(t, c.file, original)
	}
	for old, changed := range map[string]string{"a, b int32": "b, a int32", "u []cell": "u []cell, n int"} {
		write(t, "main.go", strings.Replace(source, old, changed, 1))
		out, err := fixture.Go(".", "build", ".")
		require.Error(t, err)
		assert.Contains(t, out, "troika_gen.go")
	}
}
