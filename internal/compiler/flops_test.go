package compiler_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/troika/troika/abi"
)

func TestFlopsAndVectorsForReports(t *testing.T) {
	cases := []struct{ body, flops, notVectorised string }{
		{"b[i] = a[i]", "", "^$"},
		{"b[i] = a[i]*3 + a[i+1]/c", "3", "^$"},
		{"s[i] = s[i]*3; b[i] += a[i]", "1s 1", "^$"},
		{"if a[i] > 0 { b[i] = a[i]*c + 3 } else { b[i+n] = a[i] - c }", "2", "^$"},
		{"x := c; for j := range 100 { x += a[i+j]*c }; b[i] = x", "200", "^$"},
		{"x := c; for j := 100; j > 0; j -= 4 { x += a[i+j]*c }; b[i] = x", "50", "^$"},
		{"x := c; for _, y := range a { x += y*a[i] }; b[i] = x*3", "2×len 1", "^$"},
		{"x := a[i]; for x < 100 { x = x*x + c }; b[i] = x", "2×?", "^$"},
		{"x := a[i]; for range n { if x > 4 { break }; x = x*x + c }; b[i] = x", "2×?", "^$"},
		{"for j := range n { keys[i] += j }", "", "^$"},
		{"b[i] = a[keys[i]]", "", "^a is gathered"},
	}
	src := ""
	for i, c := range cases {
		src += fmt.Sprintf("//troika:kernel\nfunc k%d(i int, b, a []float64, s []float32, keys []int, n int, c float64) { %s }\n", i, c.body)
	}
	for i, k := range translateSource(t, src) {
		var terms []string
		for _, f := range k.Desc.Flops {
			term := fmt.Sprint(f.Count)
			if f.Single {
				term += "s"
			}
			for _, trips := range f.Trips {
				term += "×" + map[abi.Op]string{abi.Len: "len", abi.Unknown: "?"}[trips.Op]
			}
			terms = append(terms, term)
		}
		assert.Equal(t, cases[i].flops, strings.Join(terms, " "), cases[i].body)
		assert.Regexp(t, cases[i].notVectorised, k.Desc.NotVectorised, cases[i].body)
	}
}
