package padding

import (
	"bytes"
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
)

type pair struct {
	Flag bool
	N    int16
}

func TestMasks(t *testing.T) {
	const x = 0xff
	type nested struct {
		Pairs [2]pair
		_     int32
		Last  uint8
	}
	assert.Nil(t, Of(reflect.TypeFor[[3]complex64]()))
	assert.Nil(t, Of(reflect.TypeFor[struct{ X, Y float32 }]()))
	assert.Equal(t, Mask{x, 0, x, x}, Of(reflect.TypeFor[[5][2]pair]()))
	assert.Equal(t, Mask{x, 0, x, x, x, 0, x, x, 0, 0, 0, 0, x, 0, 0, 0}, Of(reflect.TypeFor[nested]()))
	assert.Nil(t, OfScalars(func(int, []pair, float64) {}, 1))
	assert.Equal(t, Mask{x, 0, x, 0, x, x, 0, 0}, OfScalars(func(int, int, uint8, []int, *pair) {}, 2))

	values := bytes.Repeat([]byte{7}, 8)
	Of(reflect.TypeFor[pair]()).Clear(values)
	assert.Equal(t, []byte{7, 0, 7, 7, 7, 0, 7, 7}, values)
}
