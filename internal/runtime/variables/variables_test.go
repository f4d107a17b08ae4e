package variables

import (
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
)

// The ranks of a cluster compare a value's checksum.
func TestAValueHasZerosForPadding(t *testing.T) {
	table := []struct {
		On bool
		N  int16
	}{{true, 3}}
	unsafe.Slice((*byte)(unsafe.Pointer(&table[0])), 4)[1] = 7
	v := variableAt(&table)
	value := v.value()
	assert.Equal(t, []byte{1, 0, 3, 0}, value.Data)
	assert.Same(t, value, v.value())
	table[0].N++
	assert.Equal(t, []byte{1, 0, 4, 0}, v.value().Data)
}
