package compiler_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestElementwise(t *testing.T) {
	cases := []struct {
		body string
		want bool
	}{
		{"b[y][x] += a[y][x] * float32(n+len(v))", true},
		{"b[y][x] = f[n][y][x]", true},
		{"b[y][x] = a[y][x] + float32(x)", false},
		{"b[y][x] = a[y][x] * v[y]", false},
		{"b[y][x] = a[x][y]", false},
		{"b[y][x] = a[y][x+1]", false},
		{"b[y][x] = f[y][y][x]", false},
		{"if a[y][x] > 0 { b[y][x] = 1 }", false},
	}
	src := ""
	for i, c := range cases {
		src += fmt.Sprintf("//troika:kernel\nfunc k%d(y, x int, b, a [][]float32, f [][][]float32, v []float32, n int) { %s }\n", i, c.body)
	}
	for i, k := range translateSource(t, src) {
		assert.Equal(t, cases[i].want, k.Desc.Elementwise, cases[i].body)
	}
}
