package ranks

import (
	"encoding/binary"
	"hash/crc32"
	"reflect"
	"slices"

	"github.com/troika/troika/internal/runtime/chain"
	"github.com/troika/troika/internal/runtime/footprint"
	"github.com/troika/troika/internal/runtime/memory"
	"github.com/troika/troika/internal/runtime/padding"
)

// digest sums up what the ranks must have alike. It leaves out padding, in which equal values may differ.
type digest uint64

func (d *digest) add(values ...int) {
	for _, v := range values {
		h := (*d ^ digest(v)) * 0x9e3779b97f4a7c15
		*d = h ^ h>>32 + 1
	}
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func (d *digest) addBytes(data []byte) {
	if len(data) == 8 {
		d.add(int(binary.LittleEndian.Uint64(data)))
		return
	}
	d.add(len(data), int(crc32.Checksum(data, castagnoli)))
}

// clearedBytes is about the most that is copied at once to clear its padding.
const clearedBytes = 1 << 16

// sumValues extends a checksum by a run of values with some padding.
func sumValues(sum uint32, values []byte, mask padding.Mask) uint32 {
	if len(mask) == 0 {
		return crc32.Update(sum, castagnoli, values)
	}
	var cleared []byte
	for part := range slices.Chunk(values, len(mask)*(1+clearedBytes/len(mask))) {
		cleared = append(cleared[:0], part...)
		mask.Clear(cleared)
		sum = crc32.Update(sum, castagnoli, cleared)
	}
	return sum
}

func (d *digest) addValues(values []byte, mask padding.Mask) {
	if len(mask) == 0 {
		d.addBytes(values)
	} else {
		d.add(int(sumValues(0, values, mask)))
	}
}

// addContents adds the elements of host memory.
func (d *digest) addContents(b *memory.Block, elem reflect.Type) {
	sum, mask := uint32(0), padding.Of(elem)
	_ = b.EachRun(0, b.Count(), func(_ int, run []byte) error {
		sum = sumValues(sum, run, mask)
		return nil
	})
	d.add(int(sum))
}

func (d *digest) addCall(c *chain.Call) {
	if c == nil || c.Err != nil {
		d.add(-1)
		return
	}
	d.add(len(c.Arrays))
	if c.Kernel != nil {
		d.addBytes([]byte(c.Kernel.Name + c.Kernel.Hash))
		d.addBox(&c.Box)
		d.add(c.Box.Reverse)
	}
	d.addScalars(c)
	for _, a := range c.Arrays {
		d.add(int(a.ID()))
	}
}

// scalarMask returns that of a call's own scalars. The package variables that follow them
// have zeros for padding.
func scalarMask(c *chain.Call) padding.Mask {
	if c.Kernel == nil || c.Origin() == nil {
		return nil
	}
	return padding.OfScalars(c.Origin().Func, c.Kernel.Rank)
}

func (d *digest) addScalars(c *chain.Call) {
	block, mask := memory.BytesOf(c.Scalars), scalarMask(c)
	own := min(len(mask), len(block))
	d.addValues(block[:own], mask)
	d.addBytes(block[own:])
	for i := 0; c.Hand != nil && i < len(c.Hand.Values); i++ {
		t := reflect.TypeOf(c.Hand.Values[i])
		value := reflect.New(t)
		value.Elem().Set(reflect.ValueOf(c.Hand.Values[i]))
		d.addValues(memory.BytesAt(value.UnsafePointer(), int(t.Size())), padding.Of(t))
	}
}

// addLoads adds the present values of a kernel's *T parameters.
func (d *digest) addLoads(c *chain.Call) {
	for i := 0; c.Kernel != nil && i < len(c.Kernel.Pointers); i++ {
		p, mask := c.Kernel.Pointers[i], scalarMask(c)
		d.addValues(memory.BytesAt(c.Pointers[i], p.Size), mask[min(p.Offset, len(mask)):])
	}
}

// addBox adds a box's points.
func (d *digest) addBox(b *footprint.Box) {
	d.add(b.Lo[:]...)
	d.add(b.Hi[:]...)
	d.add(b.Checker)
}
