package main

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// stencils returns a file of n kernels.
func stencils(n int) string {
	source := "package main\n"
	for i := range n {
		source += fmt.Sprintf("\n//troika:kernel\nfunc blur%d(y, x int, next, u [][]float64) {\nnext[y][x] = %[1]d.5 * (u[y-1][x] + u[y+1][x])\n}\n", i)
	}
	return source
}

// generate saves main.go, runs troikagen, and returns the text of the generated files.
func generate(t *testing.T, source string) map[string]string {
	write(t, "main.go", source)
	troikagen(t, 0)
	files := map[string]string{}
	require.NoError(t, fs.WalkDir(os.DirFS("."), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !strings.Contains(name, "troika") {
			return err
		}
		text, err := os.ReadFile(name)
		files[name] = string(text)
		return err
	}))
	return files
}

// changedPackages returns the folders whose files differ.
func changedPackages(before, after map[string]string) (dirs []string) {
	for _, files := range []map[string]string{before, after} {
		for name := range files {
			if before[name] != after[name] {
				dirs = append(dirs, path.Dir(name))
			}
		}
	}
	slices.Sort(dirs)
	return slices.Compact(dirs)
}

func TestAnEditChangesOnePart(t *testing.T) {
	enter(t)
	source := stencils(10)
	before := generate(t, source)
	assert.Equal(t, []string{"."}, changedPackages(before, generate(t, "// A comment.\n"+source)))

	changed := changedPackages(before, generate(t, strings.Replace(source, "7.5", "0.75", 1)))
	require.Len(t, changed, 1)
	assert.Less(t, strings.Count(before[changed[0]+"/loops.go"], "&kernel"), 10)
}

func TestPartsComeAndGo(t *testing.T) {
	enter(t)
	few := generate(t, stencils(2))
	assert.Len(t, few, 6)
	assert.Contains(t, few["internal/troikavec/.gitattributes"], "* linguist-generated")

	assert.Contains(t, generate(t, stencils(10)), "internal/troikavec/troika.h")
	assert.NoFileExists(t, "internal/troikavec/loops.c")

	assert.Equal(t, few, generate(t, stencils(2)))
	left, err := fs.Glob(os.DirFS("."), "internal/troikavec/part*")
	require.NoError(t, err)
	assert.Empty(t, left)
}
