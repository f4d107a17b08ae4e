package policy

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTilesFitTheCaches(t *testing.T) {
	few := tileModel{deep: true, near: 48 << 10, own: 1 << 20, shared: 16 << 20}
	many := tileModel{deep: true, near: 16 << 10, own: 256 << 10, shared: 2 << 20}
	for name, c := range map[string]struct {
		caches             tileModel
		rank, halo         int
		length, pointBytes int    // of the last axis
		want               [4]int // steps, rows, tile and block
	}{
		"a plate":                 {few, 2, 1, 2500, 16, [4]int{64, 8, 8192, 32}},
		"a plate on small caches": {many, 2, 1, 2500, 16, [4]int{24, 8, 1024, 16}},
		"a wide plate":            {few, 2, 1, 8192, 16, [4]int{64, 8, 8192, 32}},
		"a lattice":               {few, 2, 1, 768, 144, [4]int{24, 4, 8192, 32}},
		"a cube":                  {few, 3, 1, 400, 16, [4]int{16, 4, 8192, 512}},
		"a small cube":            {few, 3, 1, 100, 16, [4]int{16, 4, 2048, 512}},
		"a cube on small caches":  {many, 3, 1, 400, 16, [4]int{8, 4, 1024, 128}},
		"a wide stencil":          {few, 3, 4, 384, 12, [4]int{8, 8, 8192, 512}},
		"lines that never fit":    {many, 3, 4, 1 << 16, 16, [4]int{2, 8, 1024, 128}},
	} {
		m := c.caches
		m.rank, m.halo, m.rowBytes, m.lineBytes = c.rank, c.halo, c.length*c.pointBytes, c.length*c.pointBytes
		if c.rank == 2 {
			m.lineBytes = c.pointBytes
		}
		assert.Equal(t, c.want, [4]int{m.steps(), m.rows(), m.tileKiB(), m.blockKiB()}, name)
	}
	oneStep := tileModel{own: 1 << 20, rank: 2, rowBytes: 64 << 10}
	assert.Equal(t, [2]int{16, 0}, [2]int{oneStep.rows(), oneStep.blockKiB()})
}

func TestTilesWiderThanTheGridAreAlike(t *testing.T) {
	m := tileModel{rank: 2, rowBytes: 1000 * 16, skew: 1}
	assert.True(t, m.spans(1024, 8, 32))
	assert.False(t, m.spans(512, 8, 32))
	assert.False(t, m.spans(1024, 8, 64))
}
