package npy_test

import (
	"archive/zip"
	"bytes"
	"compress/flate"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/npy"
)

func values[T any](t *testing.T) func(*hybrid.Array[T], error) []T {
	return func(a *hybrid.Array[T], err error) []T {
		require.NoError(t, err)
		all := make([]T, a.Len())
		require.NoError(t, a.Read(all))
		return all
	}
}

func TestArchivesOfNumPy(t *testing.T) {
	rt, dir := open(t), t.TempDir()
	in := func(name string) string { return filepath.Join(dir, name) }
	numpy(t, dir, `
u, n = np.asfortranarray(np.arange(6.0).reshape(2, 3)), np.array([7, -8], ">i4")
np.savez("stored.npz", u=u, n=n)
np.savez_compressed("deflated.npz", u=u, n=n)
np.savez_compressed("zeros.npz", np.zeros(20 << 20, "u1"))
np.savez("none.npz")
np.savez("appended.npz", n=[1])
import zipfile
with zipfile.ZipFile("appended.npz", "a") as archive, archive.open("n.npy", "w") as member: np.save(member, [2])
assert np.load("appended.npz")["n"] == [2]`)
	require.Equal(t, []int{2}, values[int](t)(npy.LoadNamed[int](rt, in("appended.npz"), "n")))
	_, err := npy.Load[int](rt, in("none.npz"))
	require.ErrorContains(t, err, "no file whose name ends in .npy")
	for _, path := range []string{in("stored.npz"), in("deflated.npz")} {
		names, err := npy.Names(path)
		require.NoError(t, err)
		require.Equal(t, []string{"u", "n"}, names)
		u, err := npy.LoadNamed[float64](rt, path, "u")
		require.Equal(t, []float64{0, 1, 2, 3, 4, 5}, values[float64](t)(u, err))
		n, err := npy.LoadNamed[int32](rt, path, "n")
		require.Equal(t, []int32{7, -8}, values[int32](t)(n, err))
		require.NoError(t, npy.SaveNamed(in("both.npz"), npy.Named("u", u), npy.Named("n", n)))
		require.NoError(t, npy.Save(in("one.NPZ"), n))

		_, err = npy.Load[float64](rt, path)
		require.ErrorContains(t, err, `2 arrays, ["u" "n"]; pick one with LoadNamed`)
		_, err = npy.LoadNamed[float64](rt, path, "v")
		require.ErrorIs(t, err, fs.ErrNotExist)
		for _, name := range []string{"", "../u", "u"} {
			require.ErrorIs(t, npy.SaveNamed(in("both.npz"), npy.Named("u", u), npy.Named(name, n)), hybrid.ErrInvalid)
		}
	}
	require.Len(t, values[uint8](t)(npy.Load[uint8](rt, in("zeros.npz"))), 20<<20)
	numpy(t, dir, `
both = np.load("both.npz")
assert both["u"].tolist() == [[0, 1, 2], [3, 4, 5]] and both["n"].tolist() == np.load("one.NPZ")["arr_0"].tolist() == [7, -8]`)
}

func TestDamagedArchives(t *testing.T) {
	rt, path := open(t), filepath.Join(t.TempDir(), "a.npz")
	refuse := func(content []byte) {
		require.NoError(t, os.WriteFile(path, content, 0o600))
		_, err := npy.Load[uint8](rt, path)
		require.ErrorIs(t, err, npy.ErrFormat)
	}
	small, err := hybrid.FromSlice(rt, []uint8("elements"))
	require.NoError(t, err)
	require.NoError(t, npy.Save(path, small))
	whole, err := os.ReadFile(path)
	require.NoError(t, err)
	refuse(whole[:len(whole)-1])
	refuse(bytes.Replace(whole, []byte("elements"), []byte("Elements"), 1))

	for _, method := range []uint16{zip.Store, zip.Deflate} { // each claims a petabyte, which no array could get
		var archive bytes.Buffer
		content := bytes.NewBuffer(file("'|u1'", "(1000000000000000,)", 100))
		if method == zip.Deflate {
			plain := bytes.Clone(content.Bytes())
			content.Reset()
			packer, _ := flate.NewWriter(content, 1)
			_, _ = packer.Write(plain)
			require.NoError(t, packer.Close())
		}
		w := zip.NewWriter(&archive)
		member, err := w.CreateRaw(&zip.FileHeader{Name: "a.npy", Method: method, CompressedSize64: uint64(content.Len()), UncompressedSize64: 2e15})
		require.NoError(t, err)
		_, err = content.WriteTo(member)
		require.NoError(t, err)
		require.NoError(t, w.Close())
		refuse(archive.Bytes())
	}
}

func TestValuesThatConvertExactly(t *testing.T) {
	rt, dir := open(t), t.TempDir()
	path := filepath.Join(dir, "all.npz")
	numpy(t, dir, `
half = np.arange(1 << 16, dtype="u2").view("f2")
np.savez("all.npz", half=half.astype(">f2"), wide=half.astype("f8"), bits=np.array([True, False]), edges=np.array([-128, 127.0, -0.0]),
    least=np.array([-2**63]), most=np.array([2**64 - 1], "u8"), odd=np.array([1, -2**53 - 1]), tenth=np.array([0.5, 0.1]), over=np.array([128], "u1"),
    real=np.array([2 + 0j], "c8"), turn=np.array([1j]))`)
	wide := values[float64](t)(npy.LoadNamed[float64](rt, path, "wide"))
	for i, x := range values[float32](t)(npy.LoadNamed[float32](rt, path, "half")) {
		if math.Float64bits(float64(x)) != math.Float64bits(wide[i]) {
			require.True(t, math.IsNaN(float64(x)) && math.IsNaN(wide[i]), i)
		}
	}
	require.Len(t, values[float32](t)(npy.LoadNamed[float32](rt, path, "wide")), 1<<16)
	require.Equal(t, []complex64{1, 0}, values[complex64](t)(npy.LoadNamed[complex64](rt, path, "bits")))
	require.Equal(t, []int8{-128, 127, 0}, values[int8](t)(npy.LoadNamed[int8](rt, path, "edges")))
	require.Equal(t, []float32{-1 << 63}, values[float32](t)(npy.LoadNamed[float32](rt, path, "least")))
	require.Equal(t, []uint16{2}, values[uint16](t)(npy.LoadNamed[uint16](rt, path, "real")))

	refused := func(says string) func(any, error) {
		return func(_ any, err error) {
			require.ErrorIs(t, err, npy.ErrType)
			require.ErrorContains(t, err, says)
		}
	}
	refused("element 1 is 0.1, which float32 cannot hold exactly; use Load[float64]")(npy.LoadNamed[float32](rt, path, "tenth"))
	refused("element 0 is 0.5")(npy.LoadNamed[int](rt, path, "tenth"))
	refused("element 1 is -9007199254740993")(npy.LoadNamed[float64](rt, path, "odd"))
	refused("element 1")(npy.LoadNamed[bool](rt, path, "odd"))
	refused("18446744073709551615")(npy.LoadNamed[int64](rt, path, "most"))
	refused("128")(npy.LoadNamed[int8](rt, path, "over"))
	refused("-128")(npy.LoadNamed[uint64](rt, path, "edges"))
	refused("(0+1i)")(npy.LoadNamed[float64](rt, path, "turn"))
}
