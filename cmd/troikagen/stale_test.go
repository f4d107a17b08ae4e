package main

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/internal/compiler/fixture"
)

// outcomes runs a build of testdata/edited, and returns what became of each kernel.
func outcomes(t *testing.T, program, generated string) map[string]string {
	out, err := exec.Command(program, generated).CombinedOutput()
	require.NoError(t, err, "%s", out)
	got := map[string]string{}
	for line := range strings.Lines(string(out)) {
		name, outcome, _ := strings.Cut(strings.TrimSpace(line), " ")
		if asTask, ok := got[name]; ok {
			assert.Equal(t, asTask, outcome, name)
		}
		got[name] = outcome
	}
	require.Len(t, got, 20)
	return got
}

func TestStaleKernelsAreRefused(t *testing.T) {
	t.Setenv("TROIKA_CACHE", t.TempDir())
	dir := fixture.Module(t, nil)
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/edited")))
	t.Chdir(dir)
	troikagen(t, 0)
	generated := filepath.Join(dir, "troika_gen.go")
	build := func(name string) string {
		name = filepath.Join(t.TempDir(), name+".exe")
		out, err := fixture.Go(".", "build", "-o", name)
		require.NoError(t, err, out)
		return name
	}
	date := func(name string, at time.Time) { require.NoError(t, os.Chtimes(name, at, at)) }
	allRun := func(program, generated, why string) {
		for name, outcome := range outcomes(t, program, generated) {
			assert.Equal(t, "ran", outcome, "%s %s", name, why)
		}
	}
	old := build("old")
	allRun(old, generated, "with its source")
	allRun(old, "", "with no source")

	// Every file is edited, and those of the kernels' package change places.
	edit := regexp.MustCompile(`(.*) // edit: (.*) => (.*)`)
	for from, to := range map[string]string{"kernels.go": "moved.go", "lib/lib.go": "lib/lib.go"} {
		src, err := os.ReadFile(from)
		require.NoError(t, err)
		require.NoError(t, os.Remove(from))
		write(t, to, edit.ReplaceAllStringFunc(string(src), func(line string) string {
			m := edit.FindStringSubmatch(line)
			return strings.Replace(m[1], m[2], m[3], 1)
		}))
	}
	write(t, "max.go", "//go:build !never\n\npackage main\n\nfunc max(x, y float64) float64 { return y }\n")
	write(t, "min.go", "//go:build never\n\npackage main\n\nfunc Same() {}\n\ntype float64 float32\n")
	date(old, time.Now().Add(-time.Minute))
	allRun(old, generated, "built before the edits")

	edited := build("edited")
	check := func(program, generated, by string) {
		for name, outcome := range outcomes(t, program, generated) {
			want := "refused by " + by
			if strings.HasPrefix(name, "same") {
				want = "ran"
			} else if name == "constant" || name == "imported" {
				want = "refused by name"
			}
			assert.Equal(t, want, outcome, name)
		}
	}
	check(edited, generated, "name")
	check(edited, "", "sample")
	check(edited, filepath.Join(dir, "gone", "troika_gen.go"), "sample")

	// An executable in the build cache is older than a source that was changed and changed back.
	cached := filepath.Join(t.TempDir(), strings.Repeat("0", 64)+"-d", "edited.exe")
	require.NoError(t, os.Mkdir(filepath.Dir(cached), fs.ModePerm))
	require.NoError(t, os.Rename(edited, cached))
	date(cached, time.Now().Add(-time.Minute))
	check(cached, generated, "name")

	// Copying an old program gives it a new date.
	require.NoError(t, os.Remove("max.go"))
	require.NoError(t, os.Remove("min.go"))
	troikagen(t, 0)
	date(old, time.Now())
	allRun(old, generated, "copied after the code was generated again")
}
