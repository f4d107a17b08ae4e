package monitor

import (
	"math"
	"slices"
	"strconv"
)

// charts has a value of each series for every interval between samples.
type charts struct {
	Time   []float64 `json:"time"` // each interval's end, in Unix seconds
	Step   []series  `json:"step"`
	Shares []series  `json:"shares"`
	Copies []series  `json:"copies"`
	Held   []series  `json:"held"`
	Watts  []series  `json:"watts"`
}

type series struct {
	Name   string `json:"name"`
	Values values `json:"values"`
}

// values are written to four figures. What is not finite is unknown, and null.
type values []float64

func (v values) MarshalJSON() ([]byte, error) {
	text := append(make([]byte, 0, 2+10*len(v)), '[')
	for i, x := range v {
		if i > 0 {
			text = append(text, ',')
		}
		if math.IsNaN(x) || math.IsInf(x, 0) {
			text = append(text, "null"...)
		} else {
			text = strconv.AppendFloat(text, x, 'g', 4, 64)
		}
	}
	return append(text, ']'), nil
}

// chart turns totals into rates. There is at least one sample.
func chart(samples []*sample, loop string) (c charts) {
	for _, s := range samples[1:] {
		c.Time = append(c.Time, float64(s.time.UnixMilli())/1e3)
	}
	each := func(name string, f func(from, to *sample) float64) series {
		v := make(values, len(c.Time))
		for i := range v {
			v[i] = f(samples[i], samples[i+1])
		}
		return series{name, v}
	}
	ratio := func(name string, over, under func(*sample) float64) series {
		return each(name, func(from, to *sample) float64 {
			if x, y := over(to)-over(from), under(to)-under(from); x >= 0 && y > 0 {
				return x / y
			}
			return math.NaN()
		})
	}
	clock := func(s *sample) float64 { return s.time.Sub(samples[0].time).Seconds() }

	c.Step = []series{ratio("per step",
		func(s *sample) float64 { return s.loops[loop].seconds },
		func(s *sample) float64 { return float64(s.loops[loop].steps) })}
	c.Copies = []series{
		ratio("upload", overDevices("", func(s *sample, i int) int64 { return s.devices[i].uploaded }), clock),
		ratio("download", overDevices("", func(s *sample, i int) int64 { return s.devices[i].downloaded }), clock),
	}
	points := func(s *sample, i int) int64 {
		if l, ok := s.loops[loop]; ok {
			return l.points[i]
		}
		return 0
	}
	last := samples[len(samples)-1]
	for _, d := range last.devices {
		held := overDevices(d.id, func(s *sample, i int) int64 { return s.devices[i].held })
		c.Held = append(c.Held, each(d.id, func(_, to *sample) float64 { return held(to) }))
		c.Shares = append(c.Shares, ratio(d.id, overDevices(d.id, points), overDevices("", points)))
	}
	for _, m := range last.meters {
		if m.Joules != nil {
			c.Watts = append(c.Watts, ratio(m.Name, func(s *sample) float64 { return s.joules(m.Name) }, clock))
		}
	}
	return c
}

// overDevices returns the sum of f over the device with an ID, or over all for "".
func overDevices(id string, f func(s *sample, device int) int64) func(*sample) float64 {
	return func(s *sample) (sum float64) {
		for i, d := range s.devices {
			if id == "" || d.id == id {
				sum += float64(f(s, i))
			}
		}
		return sum
	}
}

func (s *sample) joules(meter string) float64 {
	if i := slices.IndexFunc(s.meters, func(m joules) bool { return m.Name == meter && m.Joules != nil }); i >= 0 {
		return *s.meters[i].Joules
	}
	return math.NaN()
}
