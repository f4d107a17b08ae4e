package conformance

import (
	"errors"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/device"
	"github.com/troika/troika/device/cuda"
	"github.com/troika/troika/internal/testsupport/cudatest"
	"github.com/troika/troika/internal/testsupport/testenv"
)

// copiesBetween has the host wait for nothing between a kernel that writes the source, the
// copy, and a kernel that overwrites the source.
func copiesBetween(from, to rig) {
	const n = 64
	peer, step := to.q.(device.Peer), from.function("advance")
	to.ok(peer.Reach(from.q))
	to.ok(peer.Reach(from.q))
	src, dst := put(from, make([]uint32, n)), put(to, make([]uint32, n))
	from.ok(from.q.Launch(advance(step, src, 1, 1, 7)))
	to.ok(peer.CopyFrom(from.q, dst, src, []device.Rect{
		{Width: 8, Rows: 1, SrcOffset: 40},
		{Width: 4, Rows: 3, SrcPitch: 16, DstOffset: 16, DstPitch: 8},
	}))
	from.ok(from.q.Launch(advance(step, src, 1, 1, 1)))
	require.Equal(from, slices.Repeat([]uint32{8}, n), get[uint32](from, src, n))
	require.Equal(to, []uint32{7, 7, 0, 0, 7, 0, 7, 0, 7, 0}, get[uint32](to, dst, 10))

	require.ErrorContains(to, peer.CopyFrom(from.q, dst, src, []device.Rect{{Width: 4*n + 1, Rows: 1}}), "leaves its buffer")
	require.ErrorContains(to, peer.CopyFrom(from.q, src, dst, nil), "another device")
	from.ok(from.q.Wait())
}

func TestCopiesBetweenDevices(t *testing.T) {
	if gpus, _ := cuda.Find(); len(gpus) > 1 {
		from, to := newRig(t, testenv.Open(t, gpus[0])), newRig(t, testenv.Open(t, gpus[1]))
		if !errors.Is(to.q.(device.Peer).Reach(from.q), errors.ErrUnsupported) {
			copiesBetween(from, to)
		}
	}
	standIn := cudatest.Use(t).Set(cudatest.Devices, 2)
	from, to := newRig(t, standIn.Open(0)), newRig(t, standIn.Open(1))
	copiesBetween(from, to)
	require.Equal(t, 2, standIn.Get(cudatest.PeerCopies))
	standIn.Set(cudatest.RefuseRects, 1).Set(cudatest.PeerCopies, 0)
	copiesBetween(from, to)
	require.Equal(t, 4, standIn.Get(cudatest.PeerCopies))

	standIn.Set(cudatest.Unlinked, 1)
	require.ErrorIs(t, from.q.(device.Peer).Reach(to.q), errors.ErrUnsupported)
}

func TestADeviceIsNotItsOwnPeer(t *testing.T) {
	each(t, func(r rig) { require.ErrorIs(r, r.q.(device.Peer).Reach(r.queue()), errors.ErrUnsupported) })
}
