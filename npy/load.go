package npy

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"slices"

	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/io/atomicfile"
)

// Load returns a new array with the shape and contents of a .npy file, or of a .npz archive
// that holds one array. The file may be in either byte order, and in C or Fortran order. T must
// hold each of its values exactly. A scalar becomes an array of one element.
//
// A file that holds less than it claims is refused before much is allocated for it.
func Load[T Element](rt *hybrid.Runtime, path string) (a *hybrid.Array[T], err error) {
	err = withFile(path, func(file *os.File, size int64) (err error) {
		if isArchive(file) {
			a, err = loadOnlyMember[T](rt, file, size)
		} else {
			a, err = load[T](rt, file, size)
		}
		return err
	})
	return a, err
}

// withFile opens a regular file for read, and names it in any error.
func withFile(path string, read func(file *os.File, size int64) error) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("npy: loading %s: %w", path, err)
		}
	}()
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return atomicfile.ErrNotRegular
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if info, err = file.Stat(); err != nil { // a Save may have just replaced it
		return err
	}
	return read(file, info.Size())
}

// load reads an array from so many bytes in the .npy format.
func load[T Element](rt *hybrid.Runtime, r io.Reader, size int64) (*hybrid.Array[T], error) {
	buffered := bufio.NewReaderSize(r, headerRoom)
	h, start, err := readHeader(buffered)
	if err != nil {
		return nil, err
	}
	held, err := h.check(size - int64(start))
	if err != nil {
		return nil, err
	}
	if len(h.shape) == 0 {
		h.shape = []int{1}
	}
	a, err := hybrid.NewArray[T](rt, h.shape...)
	if err != nil {
		return nil, err
	}
	var data io.Reader = buffered
	if h.fortran && len(h.shape) > 1 {
		all := make([]byte, a.Len()*held.size)
		_, err = io.ReadFull(data, all)
		data = newTransposer(all, held.size, h.shape)
	}
	if err == nil {
		err = a.Decode(convert(data, held, reflect.TypeFor[T]()))
	}
	if err != nil {
		return nil, errors.Join(err, a.Close())
	}
	return a, nil
}

// transposer gives the elements of an array in Fortran order, row by row. It must
// be read in whole elements, and not past the last.
type transposer struct {
	data                 []byte
	size, at             int
	shape, stride, index []int
}

func newTransposer(data []byte, size int, shape []int) *transposer {
	t := &transposer{data: data, size: size, shape: shape, index: make([]int, len(shape))}
	for _, n := range shape {
		t.stride, size = append(t.stride, size), size*n
	}
	return t
}

func (t *transposer) Read(p []byte) (int, error) {
	for elem := range slices.Chunk(p, t.size) {
		copy(elem, t.data[t.at:])
		for axis := len(t.shape) - 1; axis >= 0; axis-- {
			t.at += t.stride[axis]
			if t.index[axis]++; t.index[axis] < t.shape[axis] {
				break
			}
			t.at, t.index[axis] = t.at-t.shape[axis]*t.stride[axis], 0
		}
	}
	return len(p), nil
}
