package compiler_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/compiler"
	"github.com/troika/troika/internal/compiler/fixture"
	"github.com/troika/troika/internal/compiler/ir"
	"github.com/troika/troika/internal/runtime/footprint"
)

func translateSource(t *testing.T, src string) []*compiler.Kernel {
	pkgs, err := compiler.Translate(fixture.Module(t, map[string]string{"a.go": "package a\n" + src}))
	require.NoError(t, err)
	return pkgs[0].Kernels
}

func TestFootprints(t *testing.T) {
	cases := []struct {
		body, want string
		proved     bool
	}{
		{"s = a[x-1] + a[x+2]", "x-1 to x+2 (halo)", true},
		{"s = a[y*n+x]", "y*n+x", true},
		{"s = a[2*x+p.off[1]]", "2*x+p.off[1]", true},
		{"s = a[len(a)-1-x]", "len(a)-x-1", true},
		{"s = at(a, x+1)", "x+1", true},
		{"for d := -1; d <= 1; d++ { s += a[x+d] }", "x-1 to x+1 (halo)", true},
		{"for d := range 100 { s += a[x+d] }", "x to x+99 (halo)", true},
		{"for j := x - n; j <= x+n; j++ { s += a[j] }", "x-n+{0 to 2*n}", true},
		{"for _, v := range a { s += v }", "{0 to len(a)-1}", true},
		{"for j := 0; len(a)/n > j; j++ { s += a[j] }", "{0 to len(a)/n-1}", true},
		{"for j := 0; j < end(n); j++ { s += a[j] }", "{0 to 2*n-1}", true},
		{"for _, d := range cx { s += a[x+d] }", "x-1 to x+1 (halo)", true},
		{"if n > 0 { s = a[x] } else { s = -a[x] }", "x", true},
		{"for j := range x { s += a[j] }", "{0 to x-1}", false},
		{"for range n { s += a[x] }", "x", false},
		{"if x > 0 { s = a[x-1] }", "x-1", false},
		{"if x == n { return }; s = a[x]", "x", false},
		{"s = a[(x+1)%n]", "(x+1)%n", false},
		{"s = a[(x+1)&(n-1)]", "(x+1)&(n-1)", false},
		{"s = a[(x+cx[k[x]]+n)%n]", "(x+{-1 to 1}+n)%n", false},
		{"s = a[min(x+1, n-1)]", "min(x+1, n-1)", false},
		{"j := x - 1; if j < 0 { j = 0 }; s = a[j]", "max(0, x-1)", false},
		{"j := x - 1; if j < 0 { j = n - 1 }; s = a[j]", "wrap(x-1, n)", false},
		{"j := x; if a[x] > 0 { j = y }; s = a[j]", "x, {y or x}", false},
		{"s = a[(3*x+1)/2]", "(3*x+1)/2", false},
		{"s = a[k[x]&15]", "0 to 15", false},
		{"s = a[k[x]]", "whole axis", false},
		{"for j := k[x]; j < k[x+1]; j++ { s += a[j] }", "whole axis", false},
	}
	src := "var cx = [...]int{0, 1, -1}\nfunc end(n int) int { return 2 * n }\nfunc at(a []float32, i int) float32 { return a[i] }\n"
	for i, c := range cases {
		src += fmt.Sprintf("//troika:kernel reduce=sum\nfunc k%d(y, x int, a []float32, k []int, n int, p *struct{ on bool; off [2]int }) (s float32) { %s; return }\n", i, c.body)
	}
	for i, k := range translateSource(t, src) {
		c, lines := cases[i], strings.Split(k.Explain(), "\n")
		assert.Equal(t, "    axis 0: "+c.want, lines[2], c.body)
		assert.Equal(t, c.proved, lines[1] == "  a: read, proved before launch", c.body)
		tests := 0
		ir.Walk(k.Body, func(s ir.Stmt) {
			if _, ok := s.(*ir.Bounds); ok {
				tests++
			}
		})
		assert.Equal(t, c.proved, tests == 0, c.body)
	}
}

func TestMaskIsAHaloOnlyForAPowerOfTwo(t *testing.T) {
	d := translateSource(t, "//troika:kernel reduce=sum\nfunc k(i int, a []int, n int) int { return a[(i-1)&(n-1)] }")[0].Desc
	const length = 64
	for n := -4; n <= 2*length; n++ {
		sub := footprint.Evaluate(&d, footprint.Box{Rank: 1, Hi: footprint.PerAxis{length}}, []footprint.Shape{{length}}, []uint64{uint64(n)})[0].Subs[0]
		for i := range length {
			rows := sub.Rows(&footprint.Box{Rank: 1, Lo: footprint.PerAxis{i}, Hi: footprint.PerAxis{i + 1}}, length)
			if at := (i - 1) & (n - 1); at >= 0 && at < length {
				require.True(t, rows[0][0] <= at && at < rows[0][1] || rows[1][0] <= at && at < rows[1][1], "n %d, i %d: %v", n, i, rows)
			}
			if n == length {
				require.Equal(t, 1, max(rows[0][1]-rows[0][0], 0)+max(rows[1][1]-rows[1][0], 0))
			}
		}
	}
}

func TestElementsThatAPointIsSureToWrite(t *testing.T) {
	cases := []struct {
		body string
		want int
	}{
		{"a[i][0][0] = 1", 1},
		{"for j := range a[i] { for k := range a[i][j] { a[i][j][k] = 1 } }", 30 * 40},
		{"for j := range a[i] { a[i][j][j] = 1 }", 30},
		{"for j := range a[i] { for k := range a[i] { a[i][0][j+k] = 1 } }", 1},
	}
	src := ""
	for i, c := range cases {
		src += fmt.Sprintf("//troika:kernel\nfunc k%d(i int, a [][][]int) { %s }\n", i, c.body)
	}
	for i, k := range translateSource(t, src) {
		write := footprint.Evaluate(&k.Desc, footprint.Box{Rank: 1, Hi: footprint.PerAxis{5}}, []footprint.Shape{{5, 30, 40}}, nil)[0]
		assert.True(t, write.Unchecked, cases[i].body)
		assert.Equal(t, cases[i].want, write.Elements(), cases[i].body)
	}
}

func TestDescriptor(t *testing.T) {
	d := translateSource(t, `
type cell struct { tag int8; x, y, z float32 }
//troika:kernel
func k(i int, c []cell, on bool, scale *float32) {
	c[i].x = (c[i+1].y + c[i+1].z) / *scale
}`)[0].Desc
	assert.Equal(t, 8, d.ScalarBytes)
	assert.Equal(t, []abi.Pointer{{Name: "scale", Offset: 4, Size: 4}}, d.Pointers)
	assert.Equal(t, abi.NeedFloat32|abi.NeedDivSqrt32, d.Needs)
	require.Len(t, d.Accesses, 2)
	read, write := d.Accesses[0], d.Accesses[1]
	assert.Equal(t, []any{false, 8, 8, true, 4, 4}, []any{read.Write, read.Offset, read.Size, write.Write, write.Offset, write.Size})
	assert.Equal(t, abi.Site{Pos: "a.go:6", What: "index out of range in c[i+1]"}, d.Sites[read.Site])
}

func TestSmallArraysLeaveMemory(t *testing.T) {
	k := translateSource(t, `
var w = [...]float64{1, 2, 3}
//troika:kernel
func k(i int, f [][]float64) {
	var v [3]float64
	for q := range v { v[q] = f[q][i] * w[q] }
	for q := range v { f[q][i] = v[(q+1)%3] }
}`)[0]
	assert.Empty(t, k.Locals)
	assert.Empty(t, k.Tables)
}
