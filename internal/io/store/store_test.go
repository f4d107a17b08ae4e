package store

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func pathOf(t *testing.T, kind string, key ...string) string {
	dir, name, err := locate(kind, key)
	require.NoError(t, err)
	return filepath.Join(dir, name)
}

func has(kind string, key ...string) bool {
	_, ok := Get(kind, key...)
	return ok
}

func TestRoundTrip(t *testing.T) {
	t.Setenv("TROIKA_CACHE", filepath.Join(t.TempDir(), "new"))
	require.False(t, has("k", "ab", "c"))
	for _, want := range []string{"first", "", "third"} {
		require.NoError(t, Put("k", []byte(want), "ab", "c"))
		got, ok := Get("k", "ab", "c")
		require.True(t, ok)
		require.Equal(t, want, string(got))
	}
	require.False(t, has("k", "a", "bc"))
	require.False(t, has("other", "ab", "c"))

	if runtime.GOOS != "windows" {
		path := pathOf(t, "k", "ab", "c")
		for _, p := range []string{path, filepath.Dir(path), os.Getenv("TROIKA_CACHE")} {
			info, err := os.Stat(p)
			require.NoError(t, err)
			require.Zero(t, info.Mode().Perm()&0o077, p)
		}
	}
}

func TestDamageIsAMiss(t *testing.T) {
	t.Setenv("TROIKA_CACHE", t.TempDir())
	require.NoError(t, Put("k", []byte("some data"), "x"))
	path := pathOf(t, "k", "x")
	good, err := os.ReadFile(path)
	require.NoError(t, err)
	for i := range good {
		flipped := bytes.Clone(good)
		flipped[i] ^= 1
		for _, bad := range [][]byte{good[:i], flipped} {
			require.NoError(t, os.WriteFile(path, bad, 0o600))
			require.False(t, has("k", "x"), "byte %d", i)
		}
	}
	require.NoError(t, os.WriteFile(pathOf(t, "k", "y"), good, 0o600))
	require.False(t, has("k", "y"), "an entry under another's name")
	require.NoError(t, Put("k", nil, "x"))
	require.True(t, has("k", "x"))
}

func TestRefusals(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	t.Setenv("TROIKA_CACHE", filepath.Dir(file))
	for _, kind := range []string{"", "..", "a/b", "A"} {
		require.ErrorContains(t, Put(kind, nil), "lower-case")
	}
	require.ErrorContains(t, Put("k", make([]byte, MaxEntry+1)), "limit")

	require.NoError(t, os.WriteFile(file, nil, 0o600))
	t.Setenv("TROIKA_CACHE", file)
	require.Error(t, Put("k", nil))
	require.False(t, has("k"))
}

func TestTrimDropsLeastRecentlyUsed(t *testing.T) {
	t.Setenv("TROIKA_CACHE", t.TempDir())
	defer func(n int64) { kindBytes = n }(kindBytes)
	kindBytes = 3 * block
	require.NoError(t, Put("other", nil))
	for i, key := range []string{"a", "b", "c"} {
		require.NoError(t, Put("k", nil, key))
		then := time.Now().Add(time.Duration(i-10) * time.Hour)
		require.NoError(t, os.Chtimes(pathOf(t, "k", key), then, then))
	}
	foreign := filepath.Join(filepath.Dir(pathOf(t, "k")), "notes.txt")
	require.NoError(t, os.WriteFile(foreign, make([]byte, 4*block), 0o600))

	require.True(t, has("k", "a"))
	require.NoError(t, Put("k", nil, "d"))
	require.Equal(t, []bool{true, false, true, true, true},
		[]bool{has("k", "a"), has("k", "b"), has("k", "c"), has("k", "d"), has("other")})
	require.FileExists(t, foreign)
}

// Each process rewrites one entry with its own byte, cuts the file short now
// and then, and must read back either a miss or one writer's whole entry.
func TestSixteenProcesses(t *testing.T) {
	const size = 20_000
	if id, err := strconv.Atoi(os.Getenv("STORE_TEST_WRITER")); err == nil {
		for i := range 20 {
			if err := Put("k", bytes.Repeat([]byte{byte(id)}, size), "shared"); runtime.GOOS != "windows" {
				require.NoError(t, err) // Windows cannot rename over an open file
			}
			if i%5 == 0 {
				_ = os.Truncate(pathOf(t, "k", "shared"), size/2)
			}
			if got, ok := Get("k", "shared"); ok {
				require.Equal(t, bytes.Repeat(got[:1], size), got)
			}
		}
		return
	}
	t.Setenv("TROIKA_CACHE", t.TempDir())
	var cmds [16]*exec.Cmd
	var outs [16]bytes.Buffer
	for i := range cmds {
		cmds[i] = exec.Command(os.Args[0], "-test.run=^TestSixteenProcesses$")
		cmds[i].Env = append(os.Environ(), "STORE_TEST_WRITER="+strconv.Itoa(i))
		cmds[i].Stdout = &outs[i]
		require.NoError(t, cmds[i].Start())
	}
	for i, cmd := range cmds {
		require.NoError(t, cmd.Wait(), &outs[i])
	}
	require.True(t, has("k", "shared"))
	files, err := os.ReadDir(filepath.Dir(pathOf(t, "k")))
	require.NoError(t, err)
	require.Len(t, files, 1, "temporary files were left")
}
