package compiler_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/troika/troika/abi"
)

func TestElementwise(t *testing.T) {
	cases := []struct {
		body string
		want bool
	}{
		{"b[y][x] += a[y][x] * float32(n+len(v))", true},
		{"b[y][x] = f[n][y][x]", true},
		{"b[y][x] = a[y][x] + float32(x)", false},
		{"b[y][x] = a[y][x] * v[y]", true},
		{"b[y][x] = a[y-1][x+n] + v[y*n+x]", true},
		{"s := a[y][x]; for d := -n; d <= n; d++ { row := a[y+d]; s += row[x] }; b[y][x] = s", true},
		{"b[y][x] = a[y/2][x]", false},
		{"b[y][x] = v[y*x]", false},
		{"b[y][x] = a[min(y+1, n)][x]", false},
		{"b[y][x] = v[int32(x)]", false},
		{"for d := range x { b[y][x] += v[d] }", false},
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

func TestWork(t *testing.T) {
	const long = "x = x/3 + 1; x = x/5 + 1; x = x/7 + 1; x = x/11 + 1"
	cases := []struct {
		body string
		want abi.Work
	}{
		{"x = x*2 + a[i+1]", abi.WorkFixed},
		{"if x > 0 { x = x*2 + 1 }", abi.WorkFixed},
		{"for range 1000 { x = x/3 + 1 }", abi.WorkFixed},
		{"for range n { x = x/3 + 1 }", abi.WorkByArguments},
		{"for j := range a { x += a[j] }", abi.WorkByArguments},
		{"for range i { if x > 0 { x = -x }; x = x/3 + 1 }", abi.WorkByArguments},
		{"if n > 0 { " + long + " }", abi.WorkByArguments},
		{"if x > 0 { " + long + " }", abi.WorkByData},
		{"if x > 0 { return }; " + long, abi.WorkByData},
		{"for range int(x) { x = x/3 + 1 }", abi.WorkByData},
		{"for range 1000 { if x > 4 { break }; x *= 2 }", abi.WorkByData},
		{"m := 1; if x > 0 { m = 1000; a[i] = 0 }; for range m { x = x/3 + 1 }", abi.WorkByData},
		{"m := 1; for range 1000 { for range m { x = x/3 + 1 }; m = int(x) }", abi.WorkByData},
	}
	src := ""
	for i, c := range cases {
		src += fmt.Sprintf("//troika:kernel\nfunc k%d(i int, b, a []float64, n int) { x := a[i]; %s; b[i] = x }\n", i, c.body)
	}
	for i, k := range translateSource(t, src) {
		assert.Equal(t, cases[i].want, k.Desc.Work, cases[i].body)
	}
}

func TestExplainingOrder(t *testing.T) {
	cases := []struct{ option, body, want string }{
		{"", "a[y][x] = a[y][x] + 1", ""},
		{"", "a[y][x] = a[y][x+n]", ""},
		{"", "a[y][x] = a[y][x-1]", "warning: one point may write an element of a"},
		{"", "v[at[y]] = 1", "'ordered' gives the plain loop's answer"},
		{"ordered", "a[y][x]++", `"independent"`},
		{"ordered", "a[y][x] += a[y-1][x]", `"lines"`},
		{"ordered", "v[y*n+x] += v[y*n+x-1] + v[y*n-n+x]", `"wavefront"`},
		{"ordered", "a[y][x] += a[y-1][at[x]]", `"steps"`},
		{"ordered", "v[at[y*n+x]] = a[y][x]", `"levels"`},
		{"ordered", "if v[at[x]] > 0 { j := at[y]; v[j]++ }", `"levels"`},
		{"ordered", "v[int(v[at[x]])]++", `"one core"`},
		{"ordered", "for j := at[x]; v[j] > 0; j = at[j] { v[j] = 0 }", `"one core"`},
	}
	src := ""
	for i, c := range cases {
		src += fmt.Sprintf("//troika:kernel %s\nfunc k%d(y, x int, a [][]float32, v []float32, at []int, n int) { %s }\n", c.option, i, c.body)
	}
	for i, k := range translateSource(t, src) {
		assert.Contains(t, k.Explain(), cases[i].want, cases[i].body)
		assert.Equal(t, cases[i].option == "" && cases[i].want != "", strings.Contains(k.Explain(), "warning"), cases[i].body)
	}
}
