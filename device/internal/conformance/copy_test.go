package conformance

import (
	"bytes"
	"math"
	"math/rand/v2"
	"runtime"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/device"
	"github.com/troika/troika/internal/testsupport/cudatest"
	"github.com/troika/troika/internal/testsupport/testenv"
)

func noise(seed byte, n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return data
}

func copyOnHost(dst, src []byte, r device.Rect) {
	for row := range r.Rows {
		copy(dst[r.DstOffset+row*r.DstPitch:][:r.Width], src[r.SrcOffset+row*r.SrcPitch:])
	}
}

// randomCopies queues copies of every sort with no wait between them, and
// compares the device with a model.
func randomCopies(r rig, size, count, maxRows int) {
	rng := rand.New(rand.NewPCG(uint64(size), 1))
	source := noise(1, size)
	model := [2][]byte{noise(2, size), noise(3, size)}
	buffers := [2]device.Buffer{put(r, model[0]), put(r, model[1])}
	got, want := make([]byte, size), make([]byte, size)
	for i := range count {
		rect := device.Rect{Rows: 1 + rng.IntN(1+rng.IntN(maxRows))}
		rect.Width = rng.IntN(size/rect.Rows + 1)
		place := func() (offset, pitch int) {
			pitch = rect.Width + rng.IntN(2)*rng.IntN(size/rect.Rows-rect.Width+1)
			return rng.IntN(size - (rect.Rows-1)*pitch - rect.Width + 1), pitch
		}
		rect.SrcOffset, rect.SrcPitch = place()
		rect.DstOffset, rect.DstPitch = place()
		switch k := rng.IntN(2); i % 4 {
		case 0:
			r.ok(r.q.Upload(buffers[k], unsafe.Pointer(&source[0]), rect))
			copyOnHost(model[k], source, rect)
			copy(source, source[1:]) // the upload has already read it
		case 1:
			r.ok(r.q.Copy(buffers[k], buffers[1-k], rect))
			copyOnHost(model[k], model[1-k], rect)
		case 2:
			r.ok(r.q.Download(unsafe.Pointer(&got[0]), buffers[k], rect))
			copyOnHost(want, model[k], rect)
		case 3:
			r.ok(r.q.Zero(buffers[k], rect.DstOffset, rect.Width))
			clear(model[k][rect.DstOffset:][:rect.Width])
		}
	}
	r.ok(r.q.Wait())
	require.True(r, bytes.Equal(want, got), "downloads")
	for k, b := range buffers {
		require.True(r, bytes.Equal(model[k], get[byte](r, b, size)), "buffer %d", k)
	}
}

func TestCopies(t *testing.T) {
	each(t, func(r rig) {
		for _, size := range []int{7, 64, 1000, 300_000} {
			randomCopies(r, size, 120, 7)
		}
		randomCopies(r, 11<<20, 12, 3) // rows longer than the staging memory's parts
		randomCopies(r, 11<<20+1, 8, 5000)
	})
}

func TestCopiesWhenRectanglesAreRefused(t *testing.T) {
	randomCopies(newRig(t, cudatest.Use(t).Set(cudatest.RefuseRects, 1).Open(0)), 1000, 200, 20)
}

func TestCopyWithinABuffer(t *testing.T) {
	each(t, func(r rig) {
		b := put(r, []byte("ab..cd..ef.."))
		r.ok(r.q.Copy(b, b, device.Rect{Width: 2, Rows: 3, SrcPitch: 4, DstOffset: 2, DstPitch: 4}))
		r.ok(r.q.Copy(b, b, device.Rect{Width: 1, Rows: 2, SrcOffset: 8, SrcPitch: 1, DstPitch: 3}))
		require.ErrorContains(r, r.q.Copy(b, b, device.Rect{Width: 2, Rows: 2, SrcPitch: 4, DstOffset: 5, DstPitch: 4}), "writes what it reads")
		require.Equal(r, "ebafcdcdefef", string(get[byte](r, b, 12)))
	})
}

func TestBadCopiesChangeNothing(t *testing.T) {
	each(t, func(r rig) {
		data := noise(1, 100)
		a, b := put(r, data), put(r, noise(2, 100))
		host := unsafe.Pointer(&make([]byte, 1000)[0])
		for _, rect := range []device.Rect{
			{Width: 101, Rows: 1},
			{Width: -1, Rows: 1},
			{Width: 1, Rows: -1},
			{Width: 1, Rows: 1, SrcOffset: -1, DstOffset: -1},
			{Width: 1, Rows: 1, SrcOffset: 100, DstOffset: 100},
			{Width: 10, Rows: 2, SrcPitch: 9, DstPitch: 9},
			{Width: 10, Rows: 2, SrcPitch: 91, DstPitch: 91},
			{Width: 1, Rows: 5, SrcPitch: 1 << 62, DstPitch: 1 << 62},
			{Width: 2, Rows: 1, SrcOffset: math.MaxInt, DstOffset: math.MaxInt},
		} {
			require.Error(r, r.q.Upload(a, host, rect), "%+v", rect)
			require.Error(r, r.q.Download(host, a, rect), "%+v", rect)
			require.Error(r, r.q.Copy(a, b, rect), "%+v", rect)
		}
		require.Error(r, r.q.Zero(a, 99, 2))
		require.Error(r, r.q.Zero(a, -1, 2))
		require.Error(r, r.q.Zero(nil, 0, 1))
		r.ok(r.q.Copy(a, b, device.Rect{Width: 5}))
		require.Equal(r, data, get[byte](r, a, 100))
	})
}

// The caller drops its memory as soon as it may, and the collector reuses it.
func TestCollectionsDuringTransfers(t *testing.T) {
	each(t, func(r rig) {
		const size = 1 << 20
		b := put(r, make([]byte, size))
		var kept, bystanders [][]byte
		for i := range 6 {
			p, rect := whole(noise(byte(i), size))
			r.ok(r.q.Upload(b, p, rect))
			r.ok(r.q.Download(unsafe.Pointer(&make([]byte, size)[0]), b, rect))
			runtime.GC()
			bystanders = append(bystanders, make([]byte, size))
			kept = append(kept, make([]byte, size))
			r.ok(r.q.Download(unsafe.Pointer(&kept[i][0]), b, rect))
		}
		r.ok(r.q.Wait())
		for i := range kept {
			require.True(r, bytes.Equal(noise(byte(i), size), kept[i]))
			require.Equal(r, size, bytes.Count(bystanders[i], []byte{0}))
		}
	})
}

func TestOffsetsPast32Bits(t *testing.T) {
	testenv.Big(t)
	each(t, func(r rig) {
		const far = 1<<32 + 5
		if r.dev.Info().MaxBuffer < far+2 {
			r.Skip("the device's buffers are smaller")
		}
		b, err := r.dev.Alloc(far + 2)
		r.ok(err)
		r.later(b.Free)
		r.ok(r.q.Upload(b, unsafe.Pointer(&[]byte("abcd")[0]), device.Rect{Width: 2, Rows: 2, SrcPitch: 2, DstPitch: far}))
		r.ok(r.q.Zero(b, far, 1))
		r.ok(r.q.Copy(b, b, device.Rect{Width: 2, Rows: 1, SrcOffset: far, DstOffset: 2}))
		require.Equal(r, "ab\x00d", string(get[byte](r, b, 4)))
	})
}
