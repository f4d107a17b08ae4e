package npy

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"codeberg.org/sbinet/npyio/npy"
)

// Element is a type that both Go and NumPy have.
type Element interface {
	~bool | ~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 |
		~float32 | ~float64 | ~complex64 | ~complex128
}

var (
	// ErrFormat is a file that is not .npy or .npz, or is damaged or cut short.
	ErrFormat = errors.New("not a valid NumPy file")
	// ErrType is a file whose values the type asked for cannot hold exactly.
	ErrType = errors.New("wrong element type")
)

// maxHeader is the longest header that NumPy itself reads by default.
const maxHeader = 10000

// headerRoom also counts the bytes before the header's text.
const headerRoom = 12 + maxHeader

type header struct {
	descr   string // with its quotes, such as '<f8'
	fortran bool
	shape   []int
}

// dictionary returns the header's text as NumPy writes it.
func (h header) dictionary() string {
	shape := strings.ReplaceAll(strings.Trim(fmt.Sprint(h.shape), "[]"), " ", ", ")
	if len(h.shape) == 1 {
		shape += ","
	}
	order := map[bool]string{false: "False", true: "True"}[h.fortran]
	return fmt.Sprintf("{'descr': %s, 'fortran_order': %s, 'shape': (%s), }", h.descr, order, shape)
}

// encode returns a header in version 1.0, padded so that the data is aligned.
// npyio writes one only with the data, which it takes element by element.
func encode(text string) []byte {
	const before, align = 10, 64
	text += strings.Repeat(" ", align-1-(before+len(text))%align) + "\n"
	return append(binary.LittleEndian.AppendUint16(append(npy.Magic[:], 1, 0), uint16(len(text))), text...)
}

// readHeader returns the header that some text starts with, and its length in bytes. It reads no further.
func readHeader(r *bufio.Reader) (h header, length int, err error) {
	text, err := r.Peek(headerRoom)
	if err != nil && !errors.Is(err, io.EOF) {
		return h, 0, err
	}
	if h, length, err = parseHeader(append(bytes.Clone(text), make([]byte, 12)...), len(text)); err == nil {
		_, err = r.Discard(length)
	}
	return h, length, err
}

// parseHeader is given the first n bytes of a file, and then zeros.
func parseHeader(start []byte, n int) (h header, length int, err error) {
	if !bytes.HasPrefix(start, npy.Magic[:]) {
		return h, 0, fmt.Errorf("%w: it does not start with \\x93NUMPY", ErrFormat)
	}
	// npyio would allocate whatever length the file claims.
	before, size := 12, int(binary.LittleEndian.Uint32(start[8:]))
	if start[6] == 1 {
		before, size = 10, size&0xffff
	}
	if length = before + size; length > n {
		return h, 0, fmt.Errorf("%w: the header claims %d bytes, more than the file holds or than the limit of %d", ErrFormat, size, maxHeader)
	}
	if start[6] < 1 || start[6] > 3 {
		return h, 0, fmt.Errorf("%w: it has version %d of the format, and the last that is known is 3", ErrFormat, start[6])
	}

	// npyio expects NumPy's own punctuation and order. It may panic at other text, or misread it.
	written := strings.TrimSpace(string(start[before:length]))
	odd := fmt.Errorf("%w: the header %.200q is not as numpy.save writes it", ErrFormat, written)
	text := inOrder(punctuate(written))
	defer func() {
		if recover() != nil {
			err = odd
		}
	}()
	r, err := npy.NewReader(bytes.NewReader(encode(text)))
	if err != nil {
		return h, 0, fmt.Errorf("%w: %w", odd, err)
	}
	h = header{r.Header.Descr.Type, r.Header.Descr.Fortran, r.Header.Descr.Shape}
	if text != punctuate(h.dictionary()) {
		return h, 0, odd
	}
	return h, length, nil
}

// optional matches what the writers of other languages, and Python 2, add to a header.
var optional = regexp.MustCompile(`[L,]*([)}])|L(,)|([{:,])u(['"])`)

// punctuate spaces a header's text as NumPy does.
func punctuate(text string) string {
	text = optional.ReplaceAllString(strings.Join(strings.Fields(text), ""), "$1$2$3$4")
	return strings.NewReplacer(`"`, "'", ":", ": ", ",", ", ", "}", ", }").Replace(text)
}

// laterKeys matches the entries that follow descr, in NumPy's order.
var laterKeys = []*regexp.Regexp{regexp.MustCompile(`'fortran_order': \w+, `), regexp.MustCompile(`'shape': \([^)]*\), `)}

// inOrder sorts the entries of a punctuated header.
func inOrder(text string) string {
	for _, key := range laterKeys {
		entry := key.FindString(text)
		text = strings.TrimSuffix(strings.Replace(text, entry, "", 1), "}") + entry + "}"
	}
	return text
}

// check refuses a header that does not describe so many bytes, and returns its type of element.
func (h header) check(held int64) (dtype, error) {
	elem, err := parseDtype(h.descr)
	if err != nil {
		return elem, err
	}
	if slices.ContainsFunc(h.shape, func(n int) bool { return n < 0 }) {
		return elem, fmt.Errorf("%w: shape %v has a negative length", ErrFormat, h.shape)
	}
	need := float64(elem.size) // exact for any real file, and it cannot wrap
	for _, n := range h.shape {
		need *= float64(n)
	}
	if need > float64(held) {
		return elem, fmt.Errorf("%w: it is truncated: shape %v needs %.0f bytes of data, and it holds %d", ErrFormat, h.shape, need, held)
	}
	return elem, nil
}
