package atomicfile

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var plain = Options{Perm: 0o666}

func names(t *testing.T, dir string) (list []string) {
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	for _, e := range entries {
		list = append(list, e.Name())
	}
	return list
}

func text(t *testing.T, path ...string) string {
	data, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return string(data)
}

// bothWays runs a test with unnamed files, and as on a file system that has none.
func bothWays(t *testing.T, test func(t *testing.T, dir string, unnamed bool)) {
	t.Run("unnamed", func(t *testing.T) {
		dir := t.TempDir()
		probe, err := openUnnamed(dir, 0o600)
		if err != nil {
			t.Skip(err)
		}
		require.NoError(t, probe.Close())
		test(t, dir, true)
	})
	t.Run("named", func(t *testing.T) {
		saved := openUnnamed
		defer func() { openUnnamed = saved }()
		openUnnamed = func(string, fs.FileMode) (*os.File, error) { return nil, errors.ErrUnsupported }
		test(t, t.TempDir(), false)
	})
}

func unixOnly(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs the locks, links and permissions of Unix")
	}
}

func TestFailureLeavesTheEarlierFile(t *testing.T) {
	bothWays(t, func(t *testing.T, dir string, _ bool) {
		t.Chdir(dir)
		require.NoError(t, WriteFile("a", []byte("first"), plain))
		require.NoError(t, WriteFile("a", []byte("second"), Options{Perm: 0o666, Sync: true}))
		require.ErrorIs(t, Write("a", plain, func(io.Writer) error { return io.EOF }), io.EOF)
		require.Panics(t, func() { _ = Write("a", plain, func(io.Writer) error { panic("broken") }) })
		require.ErrorIs(t, WriteFile(dir, nil, plain), ErrNotRegular)
		require.ErrorIs(t, WriteFile("missing/a", nil, plain), fs.ErrNotExist)
		require.Equal(t, "second", text(t, "a"))
		require.Equal(t, []string{"a"}, names(t, dir))
	})
}

func TestLinksAndPermissionsAreKept(t *testing.T) {
	unixOnly(t)
	bothWays(t, func(t *testing.T, dir string, _ bool) {
		t.Chdir(dir)
		require.NoError(t, errors.Join(os.Symlink("a", "link"), os.Symlink("loop", "loop")))
		require.NoError(t, WriteFile("link", nil, Options{Perm: 0o600}))
		require.NoError(t, WriteFile("link", []byte("new"), plain))
		info, err := os.Lstat("a")
		require.NoError(t, err)
		require.Equal(t, fs.FileMode(0o600), info.Mode())
		require.Equal(t, "new", text(t, "a"))
		require.Error(t, WriteFile("loop", nil, plain))
	})
}

func TestAKilledWriterLeavesNothing(t *testing.T) {
	unixOnly(t)
	const child = "TROIKA_TEST_WRITING"
	bothWays(t, func(t *testing.T, dir string, unnamed bool) {
		if dir := os.Getenv(child); dir != "" {
			folder := NewFolder(dir, 1, false)
			require.NoError(t, folder.Begin())
			_, err := folder.Create("part")
			require.NoError(t, err)
			require.NoError(t, Write(filepath.Join(dir, "a"), plain, func(w io.Writer) error {
				_, _ = fmt.Fprintln(io.MultiWriter(w, os.Stdout), "half")
				_, err := io.Copy(io.Discard, os.Stdin)
				return err
			}))
			return
		}
		for _, signal := range []os.Signal{os.Kill, os.Interrupt} {
			cmd := exec.Command(os.Args[0], "-test.run", "^"+strings.ReplaceAll(t.Name(), "/", "$/^")+"$")
			cmd.Env = append(os.Environ(), child+"="+dir, "TMPDIR="+t.TempDir())
			in, err := cmd.StdinPipe()
			require.NoError(t, err)
			out, err := cmd.StdoutPipe()
			require.NoError(t, err)
			require.NoError(t, cmd.Start())
			line, _ := bufio.NewReader(out).ReadString('\n')
			require.Equal(t, "half\n", line)

			before := names(t, dir)
			require.NoError(t, WriteFile(filepath.Join(dir, "a"), []byte("whole"), plain))
			require.Subset(t, names(t, dir), before, "a live writer's file was removed")
			require.NoError(t, cmd.Process.Signal(signal))
			// A shell starts a background job with interrupts ignored.
			stop := time.AfterFunc(time.Second, func() { _ = cmd.Process.Kill() })
			require.Error(t, cmd.Wait())
			_, _ = stop.Stop(), in.Close()

			if !unnamed {
				require.Len(t, names(t, dir), 3)
				require.NoError(t, WriteFile(filepath.Join(dir, "a"), []byte("whole"), plain))
				folder := NewFolder(dir, 2, false)
				require.NoError(t, folder.Begin())
				folder.Close()
			}
			require.Equal(t, []string{"a"}, names(t, dir))
			require.Equal(t, "whole", text(t, dir, "a"))
		}
	})
}

func TestSweepOfFilesWithNoLock(t *testing.T) {
	dir := t.TempDir()
	const elsewhere = ".troika-00000000-0123456789abcdef.tmp"
	then := time.Now().Add(-2 * abandonedAfter)
	for _, name := range []string{".old-1", elsewhere, ".old-notes", ".troika-notes.tmp"} {
		path := filepath.Join(dir, name)
		require.NoError(t, errors.Join(os.WriteFile(path, nil, 0o600), os.Chtimes(path, then, then)))
	}
	live, err := os.Create(filepath.Join(dir, ".old-2"))
	require.NoError(t, err)
	defer live.Close()
	require.NoError(t, WriteFile(filepath.Join(dir, "a"), nil, Options{Perm: 0o666, Leftovers: regexp.MustCompile(`^\.old-\d$`)}))
	require.Equal(t, []string{".old-2", ".old-notes", ".troika-notes.tmp", "a"}, names(t, dir))
}

func TestWritersDoNotSweepEachOther(t *testing.T) {
	unixOnly(t)
	bothWays(t, func(t *testing.T, dir string, _ bool) {
		var wg sync.WaitGroup
		for range 8 {
			wg.Go(func() {
				for range 100 {
					assert.NoError(t, WriteFile(filepath.Join(dir, "a"), []byte("whole"), plain))
				}
			})
		}
		wg.Wait()
		require.Equal(t, []string{"a"}, names(t, dir))
	})
}

func TestFolder(t *testing.T) {
	bothWays(t, func(t *testing.T, dir string, _ bool) {
		for _, commit := range []bool{false, true} {
			folder := NewFolder(dir, 7, false)
			require.NoError(t, folder.Begin())
			file, err := folder.Create("a")
			require.NoError(t, err)
			require.NoError(t, errors.Join(file.Close(), os.WriteFile(folder.Path("a"), []byte("whole"), 0)))
			if commit {
				require.NoError(t, folder.Commit("done"))
			}
			folder.Close()
		}
		require.Equal(t, []string{"done"}, names(t, dir))
		require.Equal(t, "whole", text(t, dir, "done", "a"))
		RemoveFolder(filepath.Join(dir, "done"))
		require.Empty(t, names(t, dir))
	})
}
