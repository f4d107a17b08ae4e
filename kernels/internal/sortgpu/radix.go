package sortgpu

import (
	"context"

	"github.com/troika/troika/device"
	"github.com/troika/troika/kernels/internal/sortkey"
)

// maxTiles keeps the keys of one launch within the 30 bits of a status entry.
const maxTiles = 1 << 17

// Radix sorts n keys stably, and values too if the program moves them.
func (r *Run[W]) Radix(ctx context.Context, keys, values device.Buffer, n int) error {
	return r.radix(ctx, keys, values, n, maxTiles)
}

func (r *Run[W]) radix(ctx context.Context, keys, values device.Buffer, n, tilesInLaunch int) error {
	home := []device.Buffer{keys}
	if r.Program.ValueBits > 0 {
		home = append(home, values)
	}
	sorted, passes := r.radixPasses(ctx, home, n, r.Program.KeyBits/8, tilesInLaunch)
	for i := 0; i < len(home) && passes%2 == 1; i++ {
		r.rescue(home[i], sorted[i], 0, r.sizes(n)[i])
	}
	return r.wait()
}

// sizes returns the bytes in n keys, and in n values.
func (r *Run[W]) sizes(n int) [2]int {
	return [2]int{n * r.Program.KeyBits / 8, n * r.Program.ValueBits / 8}
}

// radixPasses queues a sort by the lowest few bytes of the keys. from has the keys, and then any
// values. It returns the buffers that will have them afterwards, and the passes that it queued.
func (r *Run[W]) radixPasses(ctx context.Context, from []device.Buffer, n, bytes, tilesInLaunch int) (sorted []device.Buffer, pass int) {
	const row = 256 * 4 // bytes: a count for each digit
	r.Code.Add += sortkey.Min[W]()
	passes, tile := r.Program.KeyBits/8, r.Program.tile()
	lookBack := r.Program.Kind == device.CUDA
	portion := MaxKeys
	if lookBack {
		portion = tilesInLaunch * tile
	}

	var to []device.Buffer
	for i := range from {
		to = append(to, r.scratch(r.sizes(n)[i]))
	}
	status := r.scratch(row * (1 + ceilDiv(min(n, portion), tile)))
	starts := r.scratch(row * passes * (1 + ceilDiv(n, portion)))

	if lookBack {
		r.zero(starts, row*passes)
		r.launch("radix_totals", min(ceilDiv(n, tile), 12*r.Units), from[0], n, starts)
		r.launch("radix_starts", passes, starts)
	}
	for ; pass < bytes && r.live(ctx); pass++ {
		for first := 0; first < n; first += portion {
			count := min(n-first, portion)
			tiles := ceilDiv(count, tile)
			which := 0
			if lookBack {
				r.zero(status, row*(1+tiles))
				which = 256 * (first/portion*passes + pass)
			} else {
				r.launch("radix_count", tiles, from[0], n, 8*pass, status)
				r.launch("radix_scan", 1, status, tiles, starts)
			}
			var args []any
			for i := range from {
				args = append(args, from[i], to[i])
			}
			r.launch("radix_pass", tiles, append(args, first, count, 8*pass, status, starts, which)...)
		}
		if r.err != nil {
			break
		}
		from, to = to, from
	}
	return from, pass
}
