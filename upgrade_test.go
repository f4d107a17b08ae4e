package troika

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/internal/compiler/fixture"
	"github.com/troika/troika/internal/testsupport/testenv"
)

// testdata/released has the programs of the first release's README and tutorial, the
// former with the code that that release generated. Never generate them again in place.
func TestReleasedProgramsUpgrade(t *testing.T) {
	testenv.Big(t)
	dir := fixture.Module(t, nil)
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/released")))

	assert.Equal(t, peak, run(t, dir, "go", "run", "./readme"))
	out, err := command(t, dir, "go", "test", "-vet=off", "./readme").CombinedOutput()
	assert.Error(t, err)
	assert.Contains(t, string(out), "go generate")

	run(t, dir, "go", "generate", "./...") // the changelog's one step that applies to these
	assert.NoFileExists(t, filepath.Join(dir, "readme/internal/troikavec/avx2.c"))
	assert.Equal(t, peak, run(t, dir, "go", "run", "./readme"))
	assert.Equal(t, "centre: 24.998995728436597\n", run(t, dir, "go", "run", "./tutorial"))
	run(t, dir, "go", "test", "-vet=off", "./...")
}
