package accelerators

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"unsafe"

	"github.com/troika/troika/device"
)

// probeBytes is the size of the copy that tries a link.
const probeBytes = 16 << 10

// Reaches reports whether d can copy from another device without the host. The caller has
// the turn of both.
func (d *Device) Reaches(from *Device) bool {
	reaches, known := d.links[from]
	if known {
		return reaches
	}
	err := d.link(from)
	if err != nil && !errors.Is(err, errors.ErrUnsupported) {
		d.set.Log.Warn("copies cross the host", "device", d.ID, "from", from.ID, "reason", err)
	}
	if !errors.Is(err, device.ErrNoMemory) {
		d.links[from] = err == nil
	}
	return err == nil
}

// link also tries a copy. Some PCIe bridges and IOMMUs lose those between devices with no error.
func (d *Device) link(from *Device) (err error) {
	mine, theirs := d.Stream.Queue(), from.Stream.Queue()
	peer, ok := mine.(device.Peer)
	if !ok {
		return errors.ErrUnsupported
	}
	if err := peer.Reach(theirs); err != nil {
		return err
	}
	src, err := from.Alloc(probeBytes)
	if err != nil {
		return err
	}
	defer from.Free(src)
	dst, err := d.Alloc(probeBytes)
	if err != nil {
		return err
	}
	defer d.Free(dst)

	sent, received, whole := make([]byte, probeBytes), make([]byte, probeBytes), device.Rect{Width: probeBytes, Rows: 1}
	for i := range sent {
		sent[i] = byte(rand.Uint32()) // new ones, since the memory may hold those of an earlier try
	}
	if err = theirs.Upload(src.Handle, unsafe.Pointer(&sent[0]), whole); err == nil {
		err = d.CopyFrom(from, dst.Handle, src.Handle, []device.Rect{whole})
	}
	if err == nil {
		err = mine.Download(unsafe.Pointer(&received[0]), dst.Handle, whole)
	}
	if err = errors.Join(err, mine.Wait(), theirs.Wait()); err == nil && !bytes.Equal(sent, received) {
		return errors.New("a copy between the two did not arrive intact")
	}
	return err
}

// CopyFrom queues copies from a device that d Reaches, in the order of both devices' streams.
// The caller has the turn of both.
func (d *Device) CopyFrom(from *Device, dst, src device.Buffer, rects []device.Rect) error {
	return d.Check(d.Stream.Queue().(device.Peer).CopyFrom(from.Stream.Queue(), dst, src, rects))
}
