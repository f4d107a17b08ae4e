package npy_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/npy"
)

// A file is refused by name, or gives an array with no more elements than it has bytes unpacked, which survives being saved.
func FuzzLoad(f *testing.F) {
	plain := append(file("'<i2'", "(2, 3), ", 0), "abcdefghijkl"...)
	f.Add(plain)
	f.Add(bytes.Replace(plain, []byte("False"), []byte(" True"), 1))
	f.Add(file("'>i2'", "(0, 4611686018427387904, 8)", 0))
	f.Add(file("'<i2'", "(), ", 2))
	rt, path := open(f), filepath.Join(f.TempDir(), "a.npy")
	load := func(t *testing.T, data []byte) ([]byte, error) {
		require.NoError(t, os.WriteFile(path, data, 0o600))
		a, err := npy.Load[int16](rt, path)
		if err != nil {
			return nil, err
		}
		defer a.Close()
		if !bytes.HasPrefix(data, []byte("PK")) {
			require.Less(t, a.Len(), len(data))
		}
		saved := bytes.NewBuffer(npy.Header[int16](a.Shape()...))
		require.NoError(t, a.Encode(saved))
		return saved.Bytes(), nil
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		saved, err := load(t, data)
		if err != nil {
			require.True(t, errors.Is(err, npy.ErrFormat) || errors.Is(err, npy.ErrType) || errors.Is(err, hybrid.ErrInvalid), err)
			return
		}
		again, err := load(t, saved)
		require.NoError(t, err)
		require.Equal(t, saved, again)
	})
}
