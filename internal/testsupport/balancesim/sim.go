// Package balancesim drives a balancer with simulated devices, for its tests and
// its benchmark.
package balancesim

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/troika/troika/balance"
)

// Device is a simulated device.
type Device struct {
	Speed    float64 // points a second, when it runs alone
	Fixed    float64 // seconds a step for launches and halos
	Slowdown float64 // how much longer it takes in company: 1 doubles its time
}

// Machine is a set of devices and a loop to run on them. Its fields may be changed
// between rounds.
type Machine struct {
	Devices []Device
	Problem balance.Problem
	// Cost gives the fraction of the work that lies below x on the axis. Nil means
	// that all rows cost the same.
	Cost  func(x float64) float64
	Noise float64 // standard deviation of the logarithm of each timing
	Move  float64 // seconds to move one point to another device
	Join  float64 // seconds that a shared round takes beyond its slowest device
	// Tamper, if set, edits each round before the balancer is told of it.
	Tamper func(*balance.Round)

	rng    *rand.Rand
	placed []float64
}

// New returns a machine with 5% noise and a problem of 2²⁴ points in 4096 rows.
func New(seed uint64, devices ...Device) *Machine {
	return &Machine{
		Devices: devices,
		Problem: balance.Problem{Size: 1 << 24, Rows: 4096, Limits: slices.Repeat([]float64{1}, len(devices))},
		Noise:   0.05,
		rng:     rand.New(rand.NewPCG(seed, 1)),
	}
}

// Random returns a machine of n devices whose speeds span up to 50:1, with fixed
// costs of up to a tenth of the ideal round. Moving every row costs up to five such
// rounds.
func Random(seed uint64, n int) *Machine {
	m := New(seed, make([]Device, n)...)
	total := 0.0
	for d := range m.Devices {
		m.Devices[d].Speed = 1e8 * math.Pow(50, m.rng.Float64())
		total += m.Devices[d].Speed
	}
	for d := range m.Devices {
		m.Devices[d].Fixed = 0.1 * m.rng.Float64() * m.Problem.Size / total
	}
	m.Move = 5 * m.rng.Float64() / total
	return m
}

// Step is the outcome of one round.
type Step struct {
	balance.Plan
	Moving float64 // seconds spent moving rows before it
}

// Run runs n rounds of one step each.
func (m *Machine) Run(b *balance.Balancer, n int) []Step {
	steps := make([]Step, n)
	for i := range steps {
		plan := b.Ask(m.Problem)
		plan.Shares = slices.Clone(plan.Shares)
		r := balance.Round{Shares: plan.Shares, Seconds: m.means(plan.Shares)}
		for d := range r.Seconds {
			r.Seconds[d] *= math.Exp(m.Noise * m.rng.NormFloat64())
		}
		r.Wall = slices.Max(r.Seconds) + m.join(plan.Shares)
		r.Moving = m.Move * m.Problem.Size * m.place(plan.Shares)
		steps[i] = Step{plan, r.Moving}
		if m.Tamper != nil {
			m.Tamper(&r)
		}
		b.Tell(r)
	}
	return steps
}

// place returns the fraction of the rows that change owner.
func (m *Machine) place(shares []float64) float64 {
	from := m.placed
	m.placed = shares
	if from == nil {
		return 0
	}
	var was, is, kept float64
	for d, s := range from[:min(len(from), len(shares))] {
		kept += max(0, min(was+s, is+shares[d])-max(was, is))
		was, is = was+s, is+shares[d]
	}
	if kept > 1-1e-9 {
		return 0
	}
	return 1 - kept
}

func (m *Machine) join(shares []float64) float64 {
	if slices.Max(shares) < 1 {
		return m.Join
	}
	return 0
}

// means returns each device's time without noise.
func (m *Machine) means(shares []float64) []float64 {
	seconds := make([]float64, len(shares))
	at := 0.0
	for d, s := range shares {
		if s > 0 {
			seconds[d] = m.seconds(d, at, at+s, s < 1)
		}
		at += s
	}
	return seconds
}

func (m *Machine) seconds(d int, lo, hi float64, company bool) float64 {
	work := hi - lo
	if m.Cost != nil {
		work = m.Cost(min(hi, 1)) - m.Cost(min(lo, 1))
	}
	if company {
		work *= 1 + m.Devices[d].Slowdown
	}
	return m.Devices[d].Fixed + work*m.Problem.Size/m.Devices[d].Speed
}

// Triangle is the Cost of a loop whose rows grow in proportion to their index.
func Triangle(x float64) float64 { return x * x }

// Mandelbrot returns the Cost of the rows of a picture of the Mandelbrot set.
func Mandelbrot() func(float64) float64 {
	const rows, columns, limit = 256, 128, 200
	var below [rows + 1]float64
	for y := range rows {
		below[y+1] = below[y]
		for x := range columns {
			c := complex(-2+3*float64(x)/columns, -1.5+3*float64(y)/rows)
			for z, i := c, 0; i < limit && real(z)*real(z)+imag(z)*imag(z) < 4; i++ {
				z = z*z + c
				below[y+1]++
			}
		}
	}
	return func(x float64) float64 {
		i := min(int(x*rows), rows-1)
		return (below[i] + (x*rows-float64(i))*(below[i+1]-below[i])) / below[rows]
	}
}
