package npy

import (
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"slices"

	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/io/atomicfile"
)

// Load returns a new array with the shape and contents of a .npy file, which may
// be in either byte order, and in C or Fortran order. Its elements must be of
// type T. A scalar becomes an array of one element.
//
// A file that holds less than its header claims is refused before anything is
// allocated for it.
func Load[T Element](rt *hybrid.Runtime, path string) (_ *hybrid.Array[T], err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("npy: loading %s: %w", path, err)
		}
	}()
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, atomicfile.ErrNotRegular
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err = file.Stat(); err != nil { // a Save may have just replaced it
		return nil, err
	}
	h, start, err := readHeader(file)
	if err != nil {
		return nil, err
	}
	elem, held := reflect.TypeFor[T](), info.Size()-int64(start)
	swapped, err := h.check(elem, held)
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
	var data io.Reader = io.NewSectionReader(file, int64(start), held)
	if size := int(elem.Size()); h.fortran && len(h.shape) > 1 {
		all := make([]byte, a.Len()*size)
		_, err = io.ReadFull(data, all)
		data = newTransposer(all, size, h.shape)
	}
	if err == nil {
		err = a.Decode(toNative(data, elem, swapped))
	}
	if err != nil {
		return nil, errors.Join(err, a.Close())
	}
	return a, nil
}

// toNative gives elements the bytes that Go expects.
func toNative(r io.Reader, elem reflect.Type, swapped bool) io.Reader {
	switch word := elem.Align(); { // a complex number is two words
	case elem.Kind() == reflect.Bool:
		return &converter{r, 1, func(b []byte) { b[0] = min(b[0], 1) }}
	case swapped:
		return &converter{r, word, slices.Reverse[[]byte]}
	}
	return r
}

// converter changes each word of a stream. It must be read in whole words.
type converter struct {
	from   io.Reader
	word   int
	change func([]byte)
}

func (c *converter) Read(p []byte) (int, error) {
	n, err := io.ReadFull(c.from, p)
	for word := range slices.Chunk(p[:n], c.word) {
		c.change(word)
	}
	return n, err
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
