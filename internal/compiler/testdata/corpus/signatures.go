package corpus

import "github.com/troika/troika/fixture/geom"

// These hide names that generated code would like to use.
var hybrid, troikavec, stale, t int

type metres float32

type particle struct {
	alive bool
	pos   [3]metres
	id    int64
}

type grid [][]particle

//troika:kernel
func unsafe(i int, box []int, hybrid int8, _ bool, nil *float64, größe metres, _ []uint8) {
	box[i] = int(hybrid) + int(*nil) + int(größe)
}

//troika:kernel reduce=sum,min,max
func Move(y, x int, g grid, step [3]metres, o geom.Opaque) (total metres, least int8, most uint16) {
	p := &g[y][x]
	if p.alive {
		p.pos[p.id%3] += step[p.id%3]
	}
	return p.pos[0], int8(o.Sum()) - int8(x), uint16(y)
}

//troika:kernel accumulate=counts,sums
func tally(i int, keys []int, counts []int8, sums [][]float64, v []float64) {
	counts[keys[i]]--
	row := sums[keys[i]]
	row[i&1] += v[i]
}

//troika:kernel reduce=sum
func saturate(i int, f []float64, a []int8, b []uint64, c []int) float64 {
	a[i], b[i], c[i] = int8(f[i]), uint64(f[i]), int(float32(f[i]))
	return float64(i)
}

//troika:kernel
func redBlack(y, x int, u [][]int) { u[y][x] += u[y][x-1] + u[y-1][x] }
