package conformance

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/troika/troika/device"
)

func TestQueuesShareABufferWhoseBytesTheyDoNot(t *testing.T) {
	each(t, func(r rig) {
		const blocks, half, steps = 16, 64 * 16, 20
		f, copies := r.function("advance"), r.queue()
		b := put(r, make([]uint32, 2*half))
		r.ok(r.q.Wait())
		sent, received := make([]uint32, half), make([]uint32, half)
		for step := range uint32(steps) {
			r.ok(r.q.Launch(advance(f, b, blocks, 1, 1)))
			sent[step] = step
			from, rect := whole(sent)
			to, _ := whole(received)
			r.ok(copies.Upload(b, from, device.Rect{Width: rect.Width, Rows: 1, DstOffset: rect.Width}))
			r.ok(copies.Download(to, b, device.Rect{Width: rect.Width, Rows: 1, SrcOffset: rect.Width}))
			r.ok(copies.Wait())
			require.Equal(r, sent, received)
		}
		require.Equal(r, slices.Concat(slices.Repeat([]uint32{steps}, half), sent), get[uint32](r, b, 2*half))
	})
}
