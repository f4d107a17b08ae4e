package npy_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/testsupport/testenv"
	"github.com/troika/troika/npy"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func open(t testing.TB) *hybrid.Runtime {
	rt, err := hybrid.Open(hybrid.WithDevices("cpu"))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, rt.Close()) })
	return rt
}

// numpy runs a script in dir.
func numpy(t *testing.T, dir, script string) {
	t.Helper()
	for _, python := range []string{"/usr/bin/python3", "python3"} {
		cmd := exec.CommandContext(t.Context(), python, "-c", "import numpy as np, glob\nprint('found')\n"+script)
		cmd.Dir = dir
		if out, err := cmd.CombinedOutput(); bytes.Contains(out, []byte("found\n")) {
			require.NoError(t, err, "%s", out)
			return
		}
	}
	testenv.Missing(t, "no python3 with NumPy")
}

// resave loads each of NumPy's files of one type, checks it, and saves it again.
func resave[T npy.Element](t *testing.T, rt *hybrid.Runtime, dir, code string, element func(i int) T) {
	paths, err := filepath.Glob(filepath.Join(dir, code+"-*.npy"))
	require.NoError(t, err)
	require.Len(t, paths, 6*4)
	for _, path := range paths {
		a, err := npy.Load[T](rt, path)
		require.NoError(t, err)
		got, want := make([]T, a.Len()), make([]T, a.Len())
		require.NoError(t, a.Read(got))
		for i := range want {
			want[i] = element(i % 101)
		}
		require.Equal(t, want, got, path)
		require.NoError(t, npy.Save(path+".out", a))
	}
}

func TestAgainstNumPy(t *testing.T) {
	rt, dir := open(t), t.TempDir()
	numpy(t, dir, `
for code in "b1 u1 i2 u4 i8 f4 f8 c16".split():
    for s, shape in enumerate([(), (7,), (0, 3), (131, 256), (2, 3, 5), (2, 1, 3, 2, 4)]):
        a = np.arange(int(np.prod(shape))).reshape(shape) % 101
        a = a + 2j * a if code == "c16" else a
        for v, (end, order, version) in enumerate([("<", "C", 1), (">", "C", 2), ("<", "F", 3), (">", "F", 1)]):
            with open(f"{code}-{s}-{v}.npy", "wb") as f:
                np.lib.format.write_array(f, np.array(a, end + code, order=order), (version, 0))`)
	resave(t, rt, dir, "b1", func(i int) bool { return i != 0 })
	resave(t, rt, dir, "u1", func(i int) uint8 { return uint8(i) })
	resave(t, rt, dir, "i2", func(i int) int16 { return int16(i) })
	resave(t, rt, dir, "u4", func(i int) uint32 { return uint32(i) })
	resave(t, rt, dir, "i8", func(i int) int { return i })
	resave(t, rt, dir, "f4", func(i int) float32 { return float32(i) })
	resave(t, rt, dir, "f8", func(i int) float64 { return float64(i) })
	resave(t, rt, dir, "c16", func(i int) complex128 { return complex(float64(i), float64(2*i)) })
	numpy(t, dir, `
for path in glob.glob("*.npy"):
    want, got = np.atleast_1d(np.load(path)), np.load(path + ".out")
    assert got.dtype == want.dtype.newbyteorder("<") and np.array_equal(got, want), path`)
}

func file(descr, shape string, data int) []byte {
	return withHeader(fmt.Sprintf("{'descr': %s, 'fortran_order': False, 'shape': %s}\n", descr, shape), data)
}

func withHeader(text string, data int) []byte {
	start := binary.LittleEndian.AppendUint16([]byte("\x93NUMPY\x01\x00"), uint16(len(text)))
	return append(append(start, text...), make([]byte, data)...)
}

func TestHeadersOfOtherWriters(t *testing.T) {
	rt, path := open(t), filepath.Join(t.TempDir(), "a.npy")
	for _, shape := range []string{"(3, 45)", "(3,45),", "(3, 45, ), ", "(3L, 45L), "} {
		require.NoError(t, os.WriteFile(path, file(`"<f8"`, shape, 3*45*8), 0o600))
		a, err := npy.Load[float64](rt, path)
		require.NoError(t, err)
		require.Equal(t, []int{3, 45}, a.Shape(), shape)
	}
	for _, text := range []string{
		`{'shape': (3, 45), 'fortran_order': True, 'descr': '<f8'}`,
		`{"fortran_order":False,"descr":"<f8","shape":(3,45,),}`,
		`{u'descr': u'<f8', u'fortran_order': False, u'shape': (3L, 45L)}`,
	} {
		require.NoError(t, os.WriteFile(path, withHeader(text, 3*45*8), 0o600))
		a, err := npy.Load[float64](rt, path)
		require.NoError(t, err)
		require.Equal(t, []int{3, 45}, a.Shape(), text)
	}
}

func TestBadFiles(t *testing.T) {
	rt, path := open(t), filepath.Join(t.TempDir(), "bad.npy")
	load := func(content []byte) error {
		require.NoError(t, os.WriteFile(path, content, 0o600))
		_, err := npy.Load[float64](rt, path)
		return err
	}
	for _, c := range []struct {
		content []byte
		is      error
		says    string
	}{
		{[]byte("1,2,3\n"), npy.ErrFormat, "does not start with"},
		{[]byte("PK\x03\x04"), npy.ErrFormat, ".npz"},
		{[]byte("\x93NUMPY\x02\x00\xff\xff\xff\xff{"), npy.ErrFormat, "claims 4294967295 bytes"},
		{[]byte("\x93NUMPY\x01\x00\x02\x00{}"), npy.ErrFormat, "not as numpy.save writes"},
		{file("'<f8'", "[3, 45], ", 3*45*8), npy.ErrFormat, "not as numpy.save writes"},
		{[]byte("\x93NUMPY\x04\x00\x00\x00\x00\x00"), npy.ErrFormat, "version 4"},
		{file("'<f8'", "(3, 4), ", 95), npy.ErrFormat, "needs 96 bytes of data, and it holds 95"},
		{file("'<f8'", "(100000, 100000), ", 8), npy.ErrFormat, "truncated"},
		{file("'<f8'", "(4294967296, 4294967296), ", 8), npy.ErrFormat, "truncated"},
		{file("'<f8'", "(-1, -1), ", 8), npy.ErrFormat, "negative"},
		{file("'<f8'", "(1, 1, 1, 1, 1, 1), ", 8), hybrid.ErrInvalid, "1 to 5 axes"},
		{append(file("'<i8'", "(1,), ", 0), "inexact!"...), npy.ErrType, "use Load[int64]"},
		{file("'|O'", "(1,), ", 8), npy.ErrType, "astype"},
		{file("[('x', '<f8')]", "(1,), ", 8), npy.ErrType, "astype"},
	} {
		err := load(c.content)
		require.ErrorIs(t, err, c.is)
		require.ErrorContains(t, err, c.says)
		require.ErrorContains(t, err, path)
	}
	whole := file("'<f8'", "(2, 2), ", 32)
	require.NoError(t, load(whole))
	for n := range whole {
		require.ErrorIs(t, load(whole[:n]), npy.ErrFormat, n)
	}
	_, err := npy.Load[float64](rt, path+".absent")
	require.ErrorIs(t, err, os.ErrNotExist)
	_, err = npy.Load[float64](rt, filepath.Dir(path))
	require.ErrorContains(t, err, "not a regular file")
}

func TestFailedSaveKeepsTheOldFile(t *testing.T) {
	rt, dir := open(t), t.TempDir()
	path := filepath.Join(dir, "a.npy")
	require.NoError(t, os.WriteFile(path, []byte("old"), 0o600))
	a, err := hybrid.FromSlice(rt, []int32{1, 2})
	require.NoError(t, err)
	require.Error(t, a.Decode(strings.NewReader("short")))
	require.ErrorIs(t, npy.Save(path, a), hybrid.ErrPoisoned)
	kept, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, "old", string(kept))

	require.NoError(t, a.Write([]int32{3, 4}))
	require.Error(t, npy.Save(dir, a))
	require.NoError(t, npy.Save(path, a))
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	require.Len(t, entries, 1)
	if info, _ := entries[0].Info(); runtime.GOOS != "windows" {
		require.Equal(t, os.FileMode(0o600), info.Mode())
	}
}
