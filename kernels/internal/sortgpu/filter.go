package sortgpu

import "github.com/troika/troika/device"

// Filter counts the flags that are set among n, n > 0, and if dst has room for so many elements,
// copies those of src to its front.
func (r *Run[W]) Filter(dst device.Buffer, room int, src, flags device.Buffer, n int) (kept int, err error) {
	tiles := ceilDiv(n, r.Program.tile())
	starts := r.scratch(4 * (1 + tiles))
	r.launch("filter_count", tiles, flags, n, starts)
	r.launch("filter_scan", 1, starts, tiles)
	r.launch("filter_copy", tiles, dst, min(room, n), src, flags, n, starts)
	total, err := result[uint32](r, starts)
	return int(total), err
}
