package compiler_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/internal/compiler"
	"github.com/troika/troika/internal/compiler/fixture"
)

// The corpus has tests of its own, which compare its generated loops and
// footprints with its functions.
func TestCorpus(t *testing.T) {
	dir := fixture.Module(t, nil)
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/corpus")))
	_, err := compiler.Generate(dir, "./...")
	require.NoError(t, err)

	again, err := compiler.Translate(dir)
	require.NoError(t, err)
	stale, err := again[0].Stale()
	require.NoError(t, err)
	require.Empty(t, stale, "the output is not deterministic")
	for name, data := range again[0].Files {
		require.NotContains(t, string(data), dir, name)
	}

	out, err := fixture.Go(dir, "vet", "./internal/troikavec")
	require.NoError(t, err, out)
	out, err = fixture.Go(dir, "test", "-vet=off", "-gcflags=./internal/troikavec=-d=checkptr", ".")
	require.NoError(t, err, out)
}
