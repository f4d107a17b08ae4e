package kernels

import (
	"cmp"
	"encoding/binary"

	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/runtime/direct"
	"github.com/troika/troika/kernels/internal/sortplan"
)

const (
	byteValues = 256
	// byteGrain is the fewest bytes that are worth a thread, and byteRun the most that are
	// counted in 32 bits.
	byteGrain, byteRun = 1 << 16, 1 << 30
)

// byteHistogram is Histogram for bytes, which have too few values to be worth a division each.
func byteHistogram(all hybrid.Box1, counts *hybrid.Array[int64], values *hybrid.Array[uint8], lo, hi float64) hybrid.Call {
	args := arguments{output("counts", counts), input("values", values)}
	switch {
	case (*direct.Runtime)(args.runtime()).HostOnly() && args.check("Histogram") == nil:
		count := func(rt *direct.Runtime, held []*direct.Array) error { return tallyOnHost(rt, held[0], held[1], lo, hi) }
		return args.call(func() error { return blame("Histogram", args.hold(count)) })
	case binsAreBytes(counts.Len(), lo, hi):
		return tallyEachByteOver(all, counts, values)
	}
	return tallyUint8Over(all, counts, values, lo, hi)
}

// binsAreBytes reports whether each byte is the number of its bin.
func binsAreBytes(bins int, lo, hi float64) bool {
	return bins == byteValues && lo == 0 && (hi == byteValues || hi == byteValues-1)
}

//troika:kernel accumulate=counts
func tallyEachByte(i int, counts []int64, values []uint8) { counts[values[i]]++ }

// tallyOnHost counts each value, and only then finds its bin.
func tallyOnHost(rt *direct.Runtime, counts, values *direct.Array, lo, hi float64) error {
	if err := cmp.Or(counts.Gather(), values.Gather()); err != nil {
		return err
	}
	bins, bytes := sortplan.Held[int64](counts).Words, sortplan.Held[uint8](values).Words
	parts := make([][byteValues]uint32, max(min(rt.Cores(), len(bytes)/byteGrain), 1+len(bytes)/byteRun))
	rt.Parallel(len(parts), func(i int) {
		countBytes(&parts[i], bytes[len(bytes)*i/len(parts):len(bytes)*(i+1)/len(parts)])
	})
	for value := range byteValues {
		if v := float64(value); v >= lo && v <= hi {
			bin := &bins[binOf(v, len(bins), lo, hi)]
			for i := range parts {
				*bin += int64(parts[i][value])
			}
		}
	}
	counts.Wrote(nil)
	return nil
}

// countBytes takes turns at four tables, so that in a run of equal bytes an addition need not
// wait for the one before.
func countBytes(counts *[byteValues]uint32, bytes []uint8) {
	var a, b, c, d [byteValues]uint32
	for ; len(bytes) >= 8; bytes = bytes[8:] {
		front, back := binary.LittleEndian.Uint32(bytes), binary.LittleEndian.Uint32(bytes[4:])
		a[uint8(front)]++
		b[uint8(front>>8)]++
		c[uint8(front>>16)]++
		d[front>>24]++
		a[uint8(back)]++
		b[uint8(back>>8)]++
		c[uint8(back>>16)]++
		d[back>>24]++
	}
	for _, v := range bytes {
		a[v]++
	}
	for v := range counts {
		counts[v] = a[v] + b[v] + c[v] + d[v]
	}
}
