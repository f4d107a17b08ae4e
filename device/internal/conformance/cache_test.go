package conformance

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/internal/testsupport/cudatest"
)

func cached(t *testing.T) []string {
	files, err := filepath.Glob(filepath.Join(os.Getenv("TROIKA_CACHE"), "*", "*", "*"))
	require.NoError(t, err)
	return files
}

// works compiles the kernels and runs one.
func (r rig) works() {
	r.Helper()
	b := put(r, make([]uint32, 64))
	r.ok(r.q.Launch(advance(r.function("advance"), b, 1, 1, 5)))
	require.EqualValues(r, 5, get[uint32](r, b, 64)[63])
}

func TestTornCache(t *testing.T) {
	each(t, func(r rig) {
		r.Setenv("TROIKA_CACHE", r.TempDir())
		stat := func() os.FileInfo {
			files := cached(r.T)
			require.Len(r, files, 1)
			info, err := os.Stat(files[0])
			r.ok(err)
			return info
		}
		r.works()
		first := stat()
		r.works()
		require.True(r, os.SameFile(first, stat()), "a hit writes nothing")

		r.ok(os.Truncate(cached(r.T)[0], first.Size()/2))
		r.works()
		require.Greater(r, stat().Size(), first.Size()/2)

		r.Setenv("TROIKA_CACHE", cached(r.T)[0]) // not a folder
		r.works()
	})
}

func TestWhatMissesTheCache(t *testing.T) {
	t.Setenv("TROIKA_CACHE", t.TempDir())
	s := cudatest.Use(t)
	compiles := func(want int, why string) {
		t.Helper()
		before := s.Get(cudatest.Compiles)
		newRig(t, s.Open(0)).works()
		require.Equal(t, want, s.Get(cudatest.Compiles)-before, why)
	}
	compiles(1, "an empty cache")
	compiles(0, "the same again")
	s.Set(cudatest.RefuseModules, 1)
	compiles(1, "a binary that the driver refuses")
	s.Set(cudatest.DriverVersion, 12080)
	compiles(1, "another driver")
	s.Set(cudatest.NVRTCVersion, 12060)
	compiles(1, "another compiler")
	s.Set(cudatest.Arch, 120)
	compiles(1, "a GPU newer than the compiler")
	compiles(0, "its PTX again")
}
