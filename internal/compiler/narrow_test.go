package compiler_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestNarrowPoints(t *testing.T) {
	const none = -1
	cases := []struct {
		body          string
		checks, wraps int // in the narrow function
	}{
		{"b[i] = a[i+1]", none, 0},
		{"b[i] = a[keys[i]]", none, 0},
		{"if i > 0 { b[i] = a[i-1] }", none, 0},
		{"b[i] = a[(i+1)%*p]", none, 0}, // the host may not know *p
		{"b[i] = a[min(i+1, n)]", 0, 0},
		{"b[i] = a[(i+1)%n] + a[(i-1+n)%n]", 0, 2},
		{"b[i] = a[((i-2)%n+n)%n]", 0, 1},
		{"b[i] = a[i%n] + a[i/n]", 0, 0},
		{"b[i] = a[(i+1)%n] + a[keys[i]]", 1, 1},
		{"b[i] = a[i-i/n*n]", 1, 0},
		{"b[i] = a[(i+1)%n]; if i > 0 { b[i] += a[i-1] }", 1, 1},
		{"b[i] = a[(i+1)%n]; if i == 0 { return }; b[i] += a[i-1]", 1, 1},
	}
	src := ""
	for i, c := range cases {
		src += fmt.Sprintf("//troika:kernel\nfunc k%d(i int, b, a []float64, keys []int, n int, p *int) { %s }\n", i, c.body)
	}
	for i, k := range translateSource(t, src) {
		c, narrow := cases[i], k.Desc.Narrow
		if c.checks == none {
			assert.Nil(t, narrow, c.body)
		} else if assert.NotNil(t, narrow, c.body) {
			assert.Equal(t, c.checks, strings.Count(narrow.Source, "TK_FAULT"), c.body)
			assert.Equal(t, c.wraps, strings.Count(narrow.Source, "TK_WRAP"), c.body)
		}
	}
}

func TestFaultlessAndLoopless(t *testing.T) {
	cases := []struct {
		body                string
		faultless, loopless bool
	}{
		{"b[i] = a[i+1]", true, true},
		{"b[i] = a[a[i]]", false, true},
		{"b[i] = 7 / a[i]", false, true},
		{"s := 0; for _, x := range a { s += x }; b[i] = s", true, false},
	}
	src := ""
	for i, c := range cases {
		src += fmt.Sprintf("//troika:kernel\nfunc k%d(i int, b, a []int) { %s }\n", i, c.body)
	}
	for i, k := range translateSource(t, src) {
		assert.Equal(t, cases[i].faultless, k.Desc.Faultless, cases[i].body)
		assert.Equal(t, cases[i].loopless, k.Desc.Loopless, cases[i].body)
	}
}
