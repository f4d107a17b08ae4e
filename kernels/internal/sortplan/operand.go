package sortplan

import (
	"unsafe"

	"github.com/troika/troika/device"
	"github.com/troika/troika/internal/runtime/direct"
	"github.com/troika/troika/kernels/internal/sortkey"
)

// Operand is a slice or a held array.
type Operand[T any] struct {
	Words []T           // on the host; an array's may be stale
	array *direct.Array // nil for a slice
}

// Slice returns the operand for a slice.
func Slice[T any](words []T) Operand[T] { return Operand[T]{Words: words} }

// Held returns the operand for an array whose elements are as wide as T.
func Held[T any](a *direct.Array) Operand[T] {
	data, n := a.Memory()
	return Operand[T]{unsafe.Slice((*T)(data), n), a}
}

// As returns an operand as the words that are as wide as its elements.
func As[W sortkey.Word, T sortkey.Number](o Operand[T]) Operand[W] {
	return Operand[W]{sortkey.Words[W](o.Words), o.array}
}

func (o Operand[T]) bytes() int { return len(o.Words) * int(unsafe.Sizeof(*new(T))) }

func (o Operand[T]) data() unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(o.Words)) }

// stays reports whether the contents may be left on a device.
func (o Operand[T]) stays() bool { return o.array != nil && !o.array.Borrowed() }

// at reports whether a site has the contents already.
func (o Operand[T]) at(d *direct.Device) bool {
	if o.stays() {
		return o.array.Current(d)
	}
	return d == nil
}

// toRead returns the bytes that must move for a site to read the operand.
func (o Operand[T]) toRead(d *direct.Device) int {
	if o.at(d) {
		return 0
	}
	return o.bytes()
}

// toWrite returns the bytes that must move once a site has written the operand.
func (o Operand[T]) toWrite(d *direct.Device) int {
	if d == nil || o.stays() {
		return 0
	}
	return o.bytes()
}

func (o Operand[T]) gather() error {
	if o.array == nil {
		return nil
	}
	return o.array.Gather()
}

// wrote records that a site has new contents.
func (o Operand[T]) wrote(d *direct.Device) {
	if o.array != nil {
		o.array.Wrote(d)
	}
}

// wroteFront is wrote for the first n elements.
func (o Operand[T]) wroteFront(d *direct.Device, n int) {
	switch {
	case n == len(o.Words):
		o.wrote(d)
	case o.array != nil:
		o.array.WroteFront(d, n)
	}
}

func (o Operand[T]) poisoned() error {
	if o.array == nil {
		return nil
	}
	return o.array.Poisoned()
}

// discard records that a device's copy is no good.
func (o Operand[T]) discard(d *direct.Device) {
	if o.stays() {
		o.array.Discard(d)
	}
}

// deliver records that a device has written the first n elements of the buffer that place gave,
// and fetches them if they may not stay there.
func (o Operand[T]) deliver(t *direct.Turn, d *direct.Device, b device.Buffer, n int) error {
	switch {
	case n == 0:
		return nil
	case o.stays():
		o.wroteFront(d, n)
		return nil
	}
	o.wroteFront(nil, n)
	return t.Download(o.data(), b, Slice(o.Words[:n]).bytes())
}

// place returns the operand's memory on a device, with its contents if load is set.
func (o Operand[T]) place(t *direct.Turn, load bool) (device.Buffer, error) {
	if o.stays() && len(o.Words) > 0 {
		return t.Place(o.array, load)
	}
	b, err := t.Scratch(o.bytes())
	if err == nil && load {
		if err = o.gather(); err == nil {
			err = t.Upload(b, o.data(), o.bytes())
		}
	}
	return b, err
}

// halves returns the host's words up to i and from i on, as slices.
func (o Operand[T]) halves(i int) (front, back Operand[T]) {
	return Slice(o.Words[:i]), Slice(o.Words[i:])
}
