package hunt

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/internal/compiler"
	"github.com/troika/troika/internal/compiler/fixture"
	"github.com/troika/troika/internal/testsupport/conformance/random"
	"github.com/troika/troika/internal/testsupport/conformance/twin"
)

var (
	seed    = flag.Uint64("seed", 100, "the seed of the first random kernel")
	kernels = flag.Uint64("kernels", 2, "how many random kernels to try")
	stride  = flag.Uint64("stride", 1, "the step from one seed to the next")
	on      = flag.String("on", "cpu|sim", "the back ends, out of cpu|sim|opencl|cuda|standin|nvrtc; nvrtc needs one of the two before it")
	trials  = flag.String("trials", "10", "sets of arguments for each kernel")
	written = flag.String("written", "testdata/*.go", "files of hand-written kernels, in package fixture")
	keep    = flag.String("keep", "", "a folder that gets a copy of each module that fails")
)

// batch is the most kernels in one module.
const batch = 40

// The first module also holds the hand-written kernels, to save a build.
func TestFreshKernels(t *testing.T) {
	if testing.Short() {
		t.Skip("builds a module")
	}
	names, err := filepath.Glob(*written)
	require.NoError(t, err)
	files := map[string]string{}
	for _, name := range names {
		src, err := os.ReadFile(name)
		require.NoError(t, err)
		files[filepath.Base(name)] = string(src)
	}
	var all []uint64
	for i := range *kernels {
		all = append(all, *seed+i**stride)
	}
	for seeds := range slices.Chunk(all, batch) {
		src, err := random.Program("fixture", seeds...)
		require.NoError(t, err)
		files["random.go"] = string(src)
		t.Run(fmt.Sprint(seeds[0]), func(t *testing.T) { prove(t, files) })
		clear(files)
	}
}

func prove(t *testing.T, files map[string]string) {
	dir := fixture.Module(t, files)
	defer func() {
		if t.Failed() && *keep != "" {
			require.NoError(t, os.CopyFS(filepath.Join(*keep, t.Name()), os.DirFS(dir)))
		}
	}()
	require.NoError(t, twin.Write(dir, fixture.Path, slices.Sorted(maps.Keys(files))...))
	_, err := compiler.Generate(dir)
	require.NoError(t, err)

	cmd := exec.Command("go", "test", "-vet=off", "-ldflags=-s -w", "-run", "TestConformance/^("+*on+")", ".", "-patient", "-trials", *trials)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "GOPROXY=off")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}
