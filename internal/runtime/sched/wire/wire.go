// Package wire encodes the chunks and results that pass between copies of a
// program, whether MPI or NATS carries them.
package wire

import (
	"encoding/binary"
	"errors"
	"fmt"
	"reflect"

	"github.com/troika/troika/internal/io/exact"
)

// ErrEncoding is wrapped by the error for a value that cannot be encoded or
// decoded. Whatever carried it is still sound.
var ErrEncoding = errors.New("a value cannot cross between processes")

// Marshal encodes a value by the rules of package exact, in at most limit bytes.
// The text comes first and then each block, all behind their lengths.
func Marshal(value any, limit int) ([]byte, error) {
	name := reflect.TypeOf(value).Name()
	m, err := exact.NewMessage(name, value)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrEncoding, err)
	}
	parts := append([][]byte{m.Text}, m.Blocks...)
	size := 0
	for _, part := range parts {
		size += lengthSize + len(part)
	}
	if size > limit {
		return nil, fmt.Errorf("%w: the %s takes %d bytes, and the limit is %d MiB", ErrEncoding, name, size, limit>>20)
	}
	data := make([]byte, 0, size)
	for _, part := range parts {
		data = append(binary.LittleEndian.AppendUint64(data, uint64(len(part))), part...)
	}
	return data, nil
}

const lengthSize = 8

// Unmarshal sets what target points to, which shares no memory with data.
func Unmarshal(data []byte, target any) (err error) {
	name := reflect.TypeOf(target).Elem().Name()
	defer func() {
		if p := recover(); p != nil { // in a type's own unmarshaler
			err = fmt.Errorf("%w: decoding the %s: panic: %v", ErrEncoding, name, p)
		}
	}()
	var parts [][]byte
	for len(data) > 0 || parts == nil {
		if len(data) < lengthSize || binary.LittleEndian.Uint64(data) > uint64(len(data)-lengthSize) {
			return fmt.Errorf("%w: the %s is malformed or cut short", ErrEncoding, name)
		}
		end := lengthSize + binary.LittleEndian.Uint64(data)
		parts, data = append(parts, data[lengthSize:end]), data[end:]
	}
	if err := (exact.Message{Text: parts[0], Blocks: parts[1:]}).Unmarshal(name, target); err != nil {
		return fmt.Errorf("%w: decoding the %s: %w", ErrEncoding, name, err)
	}
	return nil
}
