package hybrid

import (
	"bufio"
	"fmt"
	"io"
	"runtime"
	"unsafe"

	"github.com/troika/troika/device"
)

// streamBuffer gathers short rows into reads and writes of a useful size.
const streamBuffer = 256 << 10

// Encode writes the elements to w in row-major order, each as it lies in memory,
// without copying the whole array. Runs that write the array wait meanwhile.
func (x *Array[T]) Encode(w io.Writer) error {
	defer runtime.KeepAlive(x)
	if err := x.inner().encode(w); err != nil {
		return fmt.Errorf("hybrid: Encode: %w", err)
	}
	return nil
}

// Decode replaces the elements with what Encode wrote, and reads no further. If
// r fails or ends early, the array is poisoned.
func (x *Array[T]) Decode(r io.Reader) error {
	defer runtime.KeepAlive(x)
	if err := x.inner().decode(r); err != nil {
		return fmt.Errorf("hybrid: Decode: %w", err)
	}
	return nil
}

func (a *array) encode(w io.Writer) error {
	if a == nil {
		return a.checkLen(0)
	}
	if a.rt.ranks != nil {
		return a.encodeOnRanks(w)
	}
	a.mu.RLock()
	defer a.mu.RUnlock()
	if a.store == nil {
		return errArrayClosed
	}
	if err := a.store.gather(); err != nil {
		return err
	}
	buffered := bufio.NewWriterSize(w, min(streamBuffer, a.len()*a.elemSize))
	if err := a.eachRun(buffered.Write); err != nil {
		return err
	}
	return buffered.Flush()
}

func (a *array) decode(r io.Reader) error {
	if a == nil {
		return a.checkLen(0)
	}
	if a.rt.ranks != nil {
		return a.decodeOnRanks(r)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.store == nil {
		return errArrayClosed
	}
	a.store.renew()
	bytes := a.len() * a.elemSize
	buffered := bufio.NewReaderSize(io.LimitReader(r, int64(bytes)), min(streamBuffer, bytes))
	err := a.eachRun(func(run []byte) (int, error) { return io.ReadFull(buffered, run) })
	if err == io.EOF { //nolint:errorlint // ReadFull never wraps it
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		a.store.spoil(err)
	}
	return err
}

// eachRun calls f with each contiguous run of the host's copy, in order.
func (a *array) eachRun(f func([]byte) (int, error)) error {
	b := &a.store.block
	return eachRect(b, b, func(r device.Rect) error {
		for row := range r.Rows {
			if _, err := f(unsafe.Slice((*byte)(unsafe.Add(b.data, r.SrcOffset+row*r.SrcPitch)), r.Width)); err != nil {
				return err
			}
		}
		return nil
	})
}
