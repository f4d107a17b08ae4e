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
	const row = 256 * 4 // bytes: a count for each digit
	r.Code.Add += sortkey.Min[W]()
	passes, tile := r.Program.KeyBits/8, r.Program.tile()
	lookBack := r.Program.Kind == device.CUDA
	portion := MaxKeys
	if lookBack {
		portion = tilesInLaunch * tile
	}

	home, sizes := []device.Buffer{keys}, []int{n * r.Program.KeyBits / 8}
	if r.Program.ValueBits > 0 {
		home, sizes = append(home, values), append(sizes, n*r.Program.ValueBits/8)
	}
	from, to := home, []device.Buffer{}
	for _, bytes := range sizes {
		to = append(to, r.scratch(bytes))
	}
	status := r.scratch(row * (1 + ceilDiv(min(n, portion), tile)))
	starts := r.scratch(row * passes * (1 + ceilDiv(n, portion)))

	if lookBack {
		r.zero(starts, row*passes)
		r.launch("radix_totals", min(ceilDiv(n, tile), 12*r.Units), keys, n, starts)
		r.launch("radix_starts", passes, starts)
	}
	pass := 0
	for ; pass < passes && r.live(ctx); pass++ {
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
	for i := 0; i < len(home) && pass%2 == 1; i++ {
		r.rescue(home[i], from[i], 0, sizes[i])
	}
	return r.wait()
}
