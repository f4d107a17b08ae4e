package npy

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"reflect"
)

// Header returns what [Save] writes before the elements of an array of a shape.
// It lets several processes each write their part of one file.
func Header[T Element](shape ...int) []byte {
	elem, order := reflect.TypeFor[T](), "<"
	if elem.Size() == 1 {
		order = "|"
	}
	return encode(header{descr: "'" + order + dtypes[elem.Kind()].code() + "'", shape: shape}.dictionary())
}

// Locate returns the shape of the array in a file, and where its elements start, so
// that a part can be read. They must be of type T, little-endian and in C order.
func Locate[T Element](file *os.File) (shape []int, offset int64, err error) {
	info, err := file.Stat()
	if err != nil {
		return nil, 0, err
	}
	h, start, err := readHeader(bufio.NewReaderSize(io.NewSectionReader(file, 0, info.Size()), headerRoom))
	var held dtype
	if err == nil {
		held, err = h.check(info.Size() - int64(start))
	}
	if want := reflect.TypeFor[T](); err == nil && held.code() != dtypes[want.Kind()].code() {
		err = fmt.Errorf("%w: the file holds %s, not %v", ErrType, held.goName(), want)
	}
	if err == nil && (held.bigEndian || h.fortran && len(h.shape) > 1) {
		err = fmt.Errorf("%w: it is big-endian or in Fortran order; Load it and Save it again", ErrType)
	}
	if err != nil {
		return nil, 0, fmt.Errorf("npy: %s: %w", file.Name(), err)
	}
	return h.shape, int64(start), nil
}
