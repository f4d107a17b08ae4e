package testkernels

// Cell has a number for each way to accumulate, and one that is left alone.
type Cell struct {
	Count int32
	Flags uint8
	Least int16
	Force [3]float64
	Range [2]float32
	Label uint16
	Heat  float32
	Peak  float64
}

// Census has each point add to one cell.
//
//troika:kernel accumulate=cells,last
func Census(i int, cells []Cell, last []uint64, keys []int, values []float64) {
	c, v := &cells[keys[i]], values[i]
	c.Count--
	c.Flags |= 1 << (i % 7)
	c.Least = min(int16(i*977), c.Least, 30000)
	c.Force[i%3] -= v
	c.Range[0] = min(c.Range[0], float32(v))
	c.Range[1] = max(c.Range[1], float32(v))
	c.Heat += float32(v)
	cells[keys[i]].Peak = max(cells[keys[i]].Peak, v)
	last[keys[i]] = max(last[keys[i]], uint64(i)*0x9e3779b97f4a7c15)
}

// Marks is like a Cell, with no float sum.
type Marks struct {
	Count int32
	Flags uint8
	Range [2]float32
	Least int16
	Peak  float64
}

// Mark has each point add to one element of a column, and counts the positive values.
//
//troika:kernel accumulate=marks reduce=sum
func Mark(i int, marks [][]Marks, keys []int, values []float64) int {
	m, v := &marks[keys[i]][1], values[i]
	m.Count--
	m.Flags |= 1 << (i % 7)
	m.Range[0] = min(m.Range[0], float32(v))
	m.Range[1] = max(m.Range[1], float32(v))
	m.Least = min(m.Least, int16(i*977))
	m.Peak = max(m.Peak, v)
	if v > 0 {
		return 1
	}
	return 0
}

// Inject adds each source's signal at the present time to some cells, from its place onward.
//
//troika:kernel accumulate=u
func Inject(i int, u [][]float64, places [][2]int, signal []float64, clock []int, cells int) {
	for n := range cells {
		u[places[i][0]][(places[i][1]+n)%len(u[0])] += signal[(i+clock[0])%len(signal)]
	}
}

// Tick advances clocks.
//
//troika:kernel
func Tick(i int, clock []int) { clock[i]++ }
