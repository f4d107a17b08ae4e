package store

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// An entry comes back as it was put, and any change to its file is a miss.
func FuzzEntry(f *testing.F) {
	f.Add([]byte("data"), []byte{}, uint8(36))
	f.Add([]byte("data"), []byte("x"), uint8(35))
	f.Add([]byte{}, []byte{}, uint8(0))
	dir := f.TempDir()
	f.Setenv("TROIKA_CACHE", dir)
	f.Fuzz(func(t *testing.T, data, tail []byte, cut uint8) {
		require.NoError(t, Put("fuzz", data, "key"))
		files, err := filepath.Glob(filepath.Join(dir, "*", "fuzz", "[0-9a-f]*"))
		require.NoError(t, err)
		require.Len(t, files, 1)
		whole, err := os.ReadFile(files[0])
		require.NoError(t, err)
		changed := append(bytes.Clone(whole[:min(int(cut), len(whole))]), tail...)
		require.NoError(t, os.WriteFile(files[0], changed, 0o600))
		got, ok := Get("fuzz", "key")
		require.Equal(t, bytes.Equal(changed, whole), ok)
		require.True(t, !ok || bytes.Equal(got, data))
	})
}
