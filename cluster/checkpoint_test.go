package cluster

import (
	"bufio"
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/io/atomicfile"
	"github.com/troika/troika/internal/runtime/comm"
	"github.com/troika/troika/internal/runtime/engine"
	"github.com/troika/troika/internal/testsupport/testenv"
	k "github.com/troika/troika/internal/testsupport/testkernels"
	"github.com/troika/troika/npy"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// onRanks runs a program on each rank of a cluster within this process.
func onRanks(t *testing.T, ranks int, program func(rt *hybrid.Runtime)) {
	var wg sync.WaitGroup
	for _, network := range comm.Loopback(ranks) {
		wg.Go(func() {
			rt, err := hybrid.Open(engine.WithNetwork(network), hybrid.WithDevices("cpu"))
			require.NoError(t, err)
			defer rt.Close()
			program(rt)
			require.NoError(t, rt.Close())
		})
	}
	wg.Wait()
}

// filled returns an array whose elements are value of their index.
func filled[T any](t *testing.T, rt *hybrid.Runtime, value func(i int) T, shape ...int) *hybrid.Array[T] {
	a, err := hybrid.NewArray[T](rt, shape...)
	require.NoError(t, err)
	require.NoError(t, a.WriteOwned(func(at int, run []T) error {
		for i := range run {
			run[i] = value(at + i)
		}
		return nil
	}))
	return a
}

func contents[T any](t *testing.T, a *hybrid.Array[T]) []T {
	data := make([]T, a.Len())
	require.NoError(t, a.Read(data))
	return data
}

func ripple(i int) float32 { return float32(i * i % 1009) }

// The arrays are cut along their second axis, so each rank has three parts of a file.
func TestResumeOnAnyNumberOfRanks(t *testing.T) {
	const ny, nx, leg = 50, 37, 3
	advance := func(rt *hybrid.Runtime, dir string, steps int) (int, []float32) {
		f, next, done := filled(t, rt, ripple, 3, ny, nx), filled(t, rt, ripple, 3, ny, nx), 0
		found, err := Resume(rt, dir, &done, Array("f", f), Array("next", next))
		require.NoError(t, err)
		require.Equal(t, done > 0, found)
		require.NoError(t, hybrid.NewFor(rt, "planes").Repeat(t.Context(), steps, k.PlanesOver(hybrid.Range2(1, ny-1, 1, nx), next, f), hybrid.Swap(f, next)))
		require.NoError(t, Save(rt, dir, done+steps, Array("f", f), Array("next", next)))
		return done + steps, contents(t, f)
	}
	dir := filepath.Join(t.TempDir(), "new", "folder")
	for _, ranks := range []int{3, 1, 7, 2} {
		onRanks(t, ranks, func(rt *hybrid.Runtime) { advance(rt, dir, leg) })
	}
	onRanks(t, 1, func(rt *hybrid.Runtime) {
		_, want := advance(rt, t.TempDir(), 4*leg)
		saved, err := npy.Load[float32](rt, filepath.Join(dir, "checkpoint-000004", "f.npy"))
		require.NoError(t, err)
		require.Equal(t, want, contents(t, saved))
		done, got := advance(rt, dir, 0)
		require.Equal(t, 4*leg, done)
		require.Equal(t, want, got)
	})
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	require.Len(t, left, 1)
}

func TestBadCheckpointsChangeNothing(t *testing.T) {
	dir := t.TempDir()
	latest := filepath.Join(dir, "checkpoint-000001")
	elsewhere := []string{dir, t.TempDir()}
	onRanks(t, 2, func(rt *hybrid.Runtime) {
		a, b := filled(t, rt, ripple, 40, 3), filled(t, rt, ripple, 40, 3)
		require.NoError(t, Save(rt, dir, nil, Array("a", a), Array("b", b)))

		require.ErrorContains(t, Save(rt, dir, nil, Array("../a", a)), "array name")
		require.ErrorContains(t, Save(rt, dir, nil, Array("a", a), Array("A", b)), "two arrays")
		require.ErrorIs(t, Save(rt, dir, nil, Array[int]("a", nil)), hybrid.ErrInvalid)
		require.ErrorIs(t, Save(rt, "", nil), hybrid.ErrInvalid)
		require.ErrorContains(t, Save(rt, dir, t.Name, Array("a", a)), "unsupported type")
		require.ErrorContains(t, Save(rt, elsewhere[rt.Rank()], nil, Array("a", a)), "all ranks must see the same directory")
		require.Error(t, Save(rt, filepath.Join(latest, "a.npy"), nil, Array("a", a)))

		fresh := filled(t, rt, func(int) float32 { return 7 }, 40, 3)
		refused := func(other Named) error {
			_, err := Resume(rt, dir, nil, Array("a", fresh), other)
			require.Equal(t, slices.Repeat([]float32{7}, 120), contents(t, fresh))
			return err
		}
		require.ErrorContains(t, refused(Array("b", filled(t, rt, ripple, 3, 40))), "has shape [40 3], and the array [3 40]")
		require.ErrorContains(t, refused(Array("b", filled(t, rt, func(i int) int { return i }, 40, 3))), "wrong element type")
		require.ErrorIs(t, refused(Array("c", b)), fs.ErrNotExist)
		require.NoError(t, rt.Agree("damage", os.Truncate(filepath.Join(latest, "b.npy"), 200)))
		require.ErrorContains(t, refused(Array("b", b)), "truncated")

		_, err := Resume(rt, elsewhere[rt.Rank()], nil, Array("a", a))
		require.ErrorContains(t, err, "all ranks must see the same one")
	})
}

func TestAKillLeavesTheLastCheckpointWhole(t *testing.T) {
	const n, child = 1 << 17, "TROIKA_TEST_SAVING"
	if dir := os.Getenv(child); dir != "" {
		onRanks(t, 3, func(rt *hybrid.Runtime) {
			for step := 1; step < 1e4; step++ {
				a := filled(t, rt, func(int) int { return step }, n)
				require.NoError(t, Save(rt, dir, step, Array("a", a), Array("b", a)))
				require.NoError(t, a.Close())
				fmt.Println("saved")
			}
		})
		return
	}
	dir := t.TempDir()
	for try := range 8 {
		ctx, kill := context.WithCancel(t.Context())
		cmd := exec.CommandContext(ctx, os.Args[0], "-test.run", "^"+t.Name()+"$")
		cmd.Env = append(os.Environ(), child+"="+dir)
		out, err := cmd.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, cmd.Start())
		line, _ := bufio.NewReader(out).ReadString('\n')
		time.Sleep(time.Duration(try*try) * 400 * time.Microsecond)
		kill()
		require.Error(t, cmd.Wait())
		require.Equal(t, "saved\n", line)

		onRanks(t, 2, func(rt *hybrid.Runtime) {
			zero, step := func(int) int { return 0 }, 0
			a, b := filled(t, rt, zero, n), filled(t, rt, zero, n)
			found, err := Resume(rt, dir, &step, Array("a", a), Array("b", b))
			require.NoError(t, err)
			require.True(t, found)
			require.Equal(t, []int{step}, slices.Compact(append(contents(t, a), contents(t, b)...)))
		})
	}
}

func TestSaveRemovesOnlyItsOwnFolders(t *testing.T) {
	rt, err := hybrid.Open(hybrid.WithDevices("cpu"))
	require.NoError(t, err)
	defer rt.Close()
	dir := t.TempDir()
	foreign := filepath.Join(dir, "checkpoint-100000", "model.bin")
	require.NoError(t, os.Mkdir(filepath.Dir(foreign), 0o777))
	require.NoError(t, os.WriteFile(foreign, nil, 0o666))
	for step := range 2 {
		require.NoError(t, Save(rt, dir, step))
	}
	require.FileExists(t, foreign)
	require.NoDirExists(t, filepath.Join(dir, "checkpoint-100001"))
	require.DirExists(t, filepath.Join(dir, "checkpoint-100002"))
}

// On NFS, ranks would otherwise write into the last checkpoint, or over each other's rows.
func TestFoldersAreNewAndFilesFullLength(t *testing.T) {
	dir := t.TempDir()
	onRanks(t, 3, func(rt *hybrid.Runtime) {
		a := Array("a", filled(t, rt, ripple, 100))
		write, folders := a.write, map[string]bool{}
		a.write = func(rt *hybrid.Runtime, path string) error {
			info, err := os.Stat(path)
			require.NoError(t, err)
			require.EqualValues(t, len(a.header)+400, info.Size())
			folders[filepath.Dir(path)] = true
			return write(rt, path)
		}
		for range 3 {
			require.NoError(t, Save(rt, dir, nil, a))
		}
		require.Len(t, folders, 3)
	})
}

func TestTwoJobsInOneDirectoryLeaveAWholeCheckpoint(t *testing.T) {
	rt, err := hybrid.Open(hybrid.WithDevices("cpu"))
	require.NoError(t, err)
	defer rt.Close()
	dir := t.TempDir()
	ones, twos := filled(t, rt, func(int) int { return 1 }, 9), filled(t, rt, func(int) int { return 2 }, 9)
	require.NoError(t, Save(rt, dir, 1, Array("a", ones)))

	// Another job begins when this one has written all, and is then killed.
	onRanks(t, 2, func(rt *hybrid.Runtime) {
		overtaken := Array("a", filled(t, rt, func(int) int { return 2 }, 9))
		write := overtaken.write
		overtaken.write = func(rt *hybrid.Runtime, path string) error {
			require.NoError(t, write(rt, path))
			if rt.Rank() > 0 {
				return nil
			}
			return begin(atomicfile.NewFolder(dir, 3, true), []byte("3"), []Named{Array("a", ones)})
		}
		require.Error(t, Save(rt, dir, 2, overtaken))
	})

	step := 0
	_, err = Resume(rt, dir, &step, Array("a", twos))
	require.NoError(t, err)
	require.Equal(t, []int{1}, slices.Compact(append(contents(t, twos), step)))
	require.NoError(t, Save(rt, dir, 4))
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	require.Len(t, left, 1)
}
