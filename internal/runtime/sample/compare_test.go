package sample

import (
	"math"
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestPartsOfComplexNumbersAgreeAsFloatsDo(t *testing.T) {
	for _, c := range []struct {
		got, want, tolerance float64
		agree                bool
	}{
		{1, 1, 0, true},
		{math.NaN(), -math.NaN(), 0, true},
		{math.NaN(), 1, 0.01, false},
		{0, math.Copysign(0, -1), 0, false},
		{1, 1.001, 0, false},
		{1, 1.001, 0.01, true},
		{1, math.Inf(1), 0.01, false},
	} {
		for _, value := range []func(x float64) any{
			func(x float64) any { return x },
			func(x float64) any { return complex(x, 2) },
			func(x float64) any { return complex(2, float32(x)) },
			func(x float64) any { return struct{ z [1]complex128 }{[1]complex128{complex(2, x)}} },
		} {
			got, want := value(c.got), value(c.want)
			assert.Equal(t, c.agree, Agree(reflect.ValueOf(got), reflect.ValueOf(want), c.tolerance), "%v and %v within %v", got, want, c.tolerance)
		}
	}
}
