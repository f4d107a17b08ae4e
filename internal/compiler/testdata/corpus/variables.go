package corpus

import (
	flags "flag"
	"fmt"
	"math"

	"github.com/troika/troika/fixture/geom"
)

type tap struct {
	weight float32
	offset int16
	spare  [2]uint8
}

const (
	third = 1.0 / 3
	turn  = 2 * math.Pi
	vast  = 1e5000
)

var (
	gain    = 2.0
	radius  = 1
	dt      = flags.Float64("dt", 0.5, "")
	offsets = [...]int{-1, 0, 2}
	doubled = [...]float64{2 * gain, math.Exp(1)}
	weights = []float64{0.25, 0.5, 0.25}
	pairs   = [][2]int32{{1, 2}}
	filled  [300]tap
	squares = func() (t [1024]int64) {
		for i := range t {
			t[i] = int64(i * i)
		}
		return t
	}()
	verbose = false
)

func init() {
	for i := range filled {
		filled[i] = tap{float32(i), int16(i%5 - 2), [2]uint8{1, uint8(i)}}
	}
}

//troika:kernel
func settings(i int, out, a []float64) {
	out[i] = a[i+radius]*gain + *dt*third + doubled[i&1]*turn + geom.Pull(a[i]) + vast/vast
}

//troika:kernel
func filters(i int, out, a []float64) {
	s := float64(squares[i])
	for _, d := range offsets {
		s += a[i+d] * gain
	}
	for j, w := range weights {
		s += w * a[i+j]
	}
	for _, p := range pairs {
		s += a[i+int(p[0])] * float64(p[1])
	}
	t := filled[i]
	out[i] = s + float64(t.weight)*a[i+int(t.offset)] + float64(t.spare[i&1])
}

//troika:kernel
func chatty(i int, out, a []float64) {
	if out[i] = a[i]; verbose {
		fmt.Println(i)
	}
}
