package sortgpu

import (
	"context"
	"unsafe"

	"github.com/troika/troika/device"
	"github.com/troika/troika/kernels/internal/sortkey"
)

// segment is as in quick.c.
type segment struct {
	start, len, firstTile uint32
	front, back, sampled  uint32
	pivot                 int64
}

const segmentBytes = int(unsafe.Sizeof(segment{}))

// span is keys that are in their place but not in order, and the range of their ranks.
type span[W sortkey.Word] struct {
	start, len  int
	least, most W
}

// Quick sorts n keys.
func (r *Run[W]) Quick(ctx context.Context, keys device.Buffer, n int) error {
	tile, size := r.Program.tile(), r.Program.KeyBits/8
	from, to := keys, r.scratch(n*size)
	// A level has at most two spans for each long one before, cut into tiles.
	table := r.scratch(segmentBytes * 3 * (n/tile + 1))
	fronts := r.scratch(4 * 2 * (n/tile + 1)) // a count for each tile of a long span
	spans := []span[W]{{0, n, sortkey.Min[W](), sortkey.Max[W]()}}

	for depth := sortkey.Depth(n); len(spans) > 0 && r.live(ctx); depth-- {
		var short, long []segment
		var parents []span[W]
		tiles := 0
		for _, s := range spans {
			if s.len > tile && s.least < s.most {
				long = append(long, segment{
					start: uint32(s.start), len: uint32(s.len), firstTile: uint32(tiles),
					sampled: uint32(max(depth, 0)), pivot: int64(sortkey.Pivot(s.least, s.most, s.most, depth)),
				})
				parents, tiles = append(parents, s), tiles+ceilDiv(s.len, tile)
			} else if s.least < s.most || from != keys { // equal keys need only go home
				for done := 0; done < s.len; done += tile {
					short = append(short, segment{start: uint32(s.start + done), len: uint32(min(s.len-done, tile))})
				}
			}
		}
		if len(short) > 0 {
			upload(r, table, short)
			r.launch("quick_finish", len(short), from, keys, table)
		}
		if len(long) > 0 {
			upload(r, table, long)
			r.launch("quick_pivots", r.across(len(long)), from, table, len(long))
			if r.Program.Kind != device.CUDA {
				r.launch("quick_count", tiles, from, table, len(long), fronts)
				r.launch("quick_scan", r.across(len(long)), table, len(long), fronts)
			}
			r.launch("quick_partition", tiles, from, to, table, len(long), fronts)
			if r.err == nil {
				r.corrupt(r.Turn.Download(unsafe.Pointer(&long[0]), table, len(long)*segmentBytes))
			}
		}
		if r.err != nil {
			break
		}
		from, to, spans = to, from, spans[:0]
		for i, s := range parents {
			front, pivot := int(long[i].front), W(long[i].pivot)
			spans = append(spans, span[W]{s.start, front, s.least, pivot}, span[W]{s.start + front, s.len - front, pivot + 1, s.most})
		}
	}
	for _, s := range spans {
		if from != keys && s.len > 0 {
			r.rescue(keys, from, s.start*size, s.len*size)
		}
	}
	return r.wait()
}
