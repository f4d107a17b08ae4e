package compiler_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/runtime/footprint"
)

// collides reports whether a kernel with one array of n bytes and two scalars would be refused.
func collides(k *abi.Kernel, points, n, h, s int) bool {
	box := footprint.Box{Rank: 1, Hi: footprint.PerAxis{points}}
	accesses := footprint.Evaluate(k, box, []footprint.Shape{{n}}, []uint64{uint64(h), uint64(s)})
	layouts := []footprint.Layout{{ElemSize: 1, Rank: 1, Len: footprint.Shape{n}, Stride: footprint.Shape{1}}}
	_, found := footprint.Collision(&box, footprint.Pairs(accesses, layouts, func(int, int) bool { return true }))
	return found
}

func TestButterfliesAreRefusedOnlyIfTheyOverlap(t *testing.T) {
	cases := []struct {
		text     string
		at       func(t, h, s int) int
		constant bool // it is a butterfly only if h is 8
	}{
		{text: "t/h*2*h + t%h", at: func(t, h, _ int) int { return t/h*2*h + t%h }},
		{text: "t + t/h*h", at: func(t, h, _ int) int { return t + t/h*h }},
		{text: "2*t - t%h", at: func(t, h, _ int) int { return 2*t - t%h }},
		{text: "2*t - t&(h-1)", at: func(t, h, _ int) int { return 2*t - t&(h-1) }},
		{text: "t&^(h-1)*2 + t&(h-1)", at: func(t, h, _ int) int { return t&^(h-1)*2 + t&(h-1) }},
		{text: "t>>s<<(s+1) + t&(h-1)", at: func(t, h, s int) int { return t>>s<<(s+1) + t&(h-1) }},
		{text: "t>>s<<(s+1) | t&(1<<s-1)", at: func(t, _, s int) int { return t>>s<<(s+1) | t&(1<<s-1) }},
		{text: "t%h | t/h*2*h", at: func(t, h, _ int) int { return t%h | t/h*2*h }},
		{text: "t&^(h-1)<<1 | t&(h-1)", at: func(t, h, _ int) int { return t&^(h-1)<<1 | t&(h-1) }},
		{text: "t/8*16 + t%8", at: func(t, _, _ int) int { return t/8*16 + t%8 }, constant: true},
		{text: "t>>3<<4 | t&7", at: func(t, _, _ int) int { return t>>3<<4 | t&7 }, constant: true},
		{text: "t&^7*2 + t&7", at: func(t, _, _ int) int { return t&^7*2 + t&7 }, constant: true},
	}
	src := ""
	for i, c := range cases {
		src += fmt.Sprintf("//troika:kernel\nfunc k%d(t int, a []int8, h, s int) { i := %s; a[i], a[i+h] = a[i]+a[i+h], a[i]-a[i+h] }\n", i, c.text)
	}
	for i, k := range translateSource(t, src) {
		c := cases[i]
		for s := range 25 {
			if !c.constant || s == 3 {
				assert.False(t, collides(&k.Desc, 1<<24, 1<<25, 1<<s, s), "%s with h = %d", c.text, 1<<s)
			}
		}
		const points, n = 40, 128
		for h := -9; h <= 20; h++ {
			for s := 0; s < 5 && h != 0; s++ {
				owner, meet := map[int]int{}, false
				for p := range points {
					for _, at := range []int{c.at(p, h, s), c.at(p, h, s) + h} {
						other, taken := owner[at]
						owner[at], meet = p, meet || taken && other != p && at >= 0 && at < n
					}
				}
				require.True(t, !meet || collides(&k.Desc, points, n, h, s), "%s with h = %d and s = %d", c.text, h, s)
			}
		}
	}
}
