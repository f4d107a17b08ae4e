package cluster

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"unsafe"

	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/npy"
)

// fileBuffer gathers short rows into reads and writes of a useful size.
const fileBuffer = 256 << 10

// Named is an array in a checkpoint.
type Named struct {
	name   string
	header []byte
	bytes  int64 // after the header
	// write puts this rank's rows in a file that has the header.
	write func(rt *hybrid.Runtime, path string) error
	// reader checks a file, and returns a function that loads this rank's rows from it.
	reader func(file *os.File) (func() error, error)
}

// Array gives an array the name of its file in a checkpoint, less ".npy".
func Array[T npy.Element](name string, a *hybrid.Array[T]) Named {
	if a == nil {
		return Named{name: name}
	}
	header := npy.Header[T](a.Shape()...)
	return Named{
		name: name, header: header, bytes: int64(a.Len()) * int64(unsafe.Sizeof(*new(T))),
		write:  func(rt *hybrid.Runtime, path string) error { return writeOwned(rt, a, path, int64(len(header))) },
		reader: func(file *os.File) (func() error, error) { return ownedReader(a, file) },
	}
}

func (n Named) file() string { return n.name + ".npy" }

// inFile returns where a run of elements lies after the header, and its bytes.
func inFile[T any](at int, run []T) (int64, []byte) {
	size := int(unsafe.Sizeof(run[0]))
	return int64(at * size), unsafe.Slice((*byte)(unsafe.Pointer(&run[0])), len(run)*size)
}

func writeOwned[T any](rt *hybrid.Runtime, a *hybrid.Array[T], path string, start int64) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err == nil {
		defer file.Close()
	} else {
		err = fmt.Errorf("%w; all ranks must see the same directory", err)
	}
	if err := rt.Agree("the opening of a checkpoint's file", err); err != nil {
		return err
	}
	w, next := bufio.NewWriterSize(io.NewOffsetWriter(file, start), fileBuffer), int64(0)
	if err := a.ReadOwned(func(at int, run []T) error {
		offset, data := inFile(at, run)
		if offset != next {
			if err := w.Flush(); err != nil {
				return err
			}
			w.Reset(io.NewOffsetWriter(file, start+offset))
		}
		next = offset + int64(len(data))
		_, err := w.Write(data)
		return err
	}); err != nil {
		return err
	}
	return rt.Agree("the closing of a checkpoint's file", errors.Join(w.Flush(), file.Sync(), file.Close()))
}

func ownedReader[T npy.Element](a *hybrid.Array[T], file *os.File) (func() error, error) {
	shape, start, err := npy.Locate[T](file)
	if err == nil && !slices.Equal(shape, a.Shape()) {
		err = fmt.Errorf("%w: %s has shape %v, and the array %v; resume with the sizes that it was saved with, or use another directory",
			hybrid.ErrInvalid, file.Name(), shape, a.Shape())
	}
	return func() error {
		r, next := bufio.NewReaderSize(nil, fileBuffer), int64(-1)
		return a.WriteOwned(func(at int, run []T) error {
			offset, data := inFile(at, run)
			if gap := offset - next; next >= 0 && gap <= int64(r.Buffered()) {
				_, _ = r.Discard(int(gap))
			} else {
				r.Reset(io.NewSectionReader(file, start+offset, math.MaxInt64))
			}
			next = offset + int64(len(data))
			_, err := io.ReadFull(r, data)
			return err
		})
	}, err
}
