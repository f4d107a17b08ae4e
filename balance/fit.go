package balance

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack/lapack64"
)

// How far a timing may mislead, as standard deviations of its logarithm.
const (
	floorError   = 0.004 // however often it was repeated
	octaveError  = 0.06  // for each octave of size between it and the question
	ageError     = 0.004 // times the square root of the rounds since it ran
	maxAgeError  = 0.15
	rowsError    = 0.1 // when it ran other rows than the device has now
	companyError = 0.4 // when the device ran alone and now has company
	doubtError   = 0.5 // when it is in doubt or stale
)

// What is assumed before any timing, as standard deviations.
const (
	neighborPrior = 0.25 // of the log cost between neighboring bins
	binPrior      = 3    // of a bin's log cost
	speedPrior    = 4    // of a device's log speed, around its plain rate
	fixedPrior    = 1.8  // of its log fixed cost, around fixedGuess
)

// fixedGuess is a device's presumed fixed cost, as a part of its shortest time.
// In a lopsided round that time is first drawn toward the quickest device's, or a
// slow device would be written off for the excess share that it began with.
const fixedGuess = 0.08

const (
	maxReadings = 20 // timings of one device that enter a fit
	maxSteps    = 24
	plainSteps  = 3 // steps taken before outliers are told from a poor start
)

// fitter finds the most probable model by Gauss-Newton steps on the logarithms of
// the times. The unknowns are the log cost of each bin, then for each device its
// log time for the whole and its log fixed cost.
type fitter struct {
	readings []reading
	start    []float64 // where the unknowns start, and their prior means
	x        []float64
	normal   []float64 // the upper triangle of the normal equations
	step     []float64 // their right side, then their solution
	previous []float64 // the step before
	damping  float64
}

// reading is one device's time in one entry.
type reading struct {
	device     int
	lo, hi     float64 // its rows, in bins
	scale      float64
	logSeconds float64
	variance   float64
}

func square(x float64) float64 { return x * x }

func zeroed[T any](s []T, n int) []T {
	s = slices.Grow(s[:0], n)[:n]
	clear(s)
	return s
}

// fit makes m the model of problems of the given size.
func (m *model) fit(mem *memory, size float64) {
	m.size, m.noise = size, mem.noise()
	m.devices = zeroed(m.devices, mem.Devices)
	m.gather(mem)
	f := &m.fitter
	m.read(f)
	for i := range maxSteps {
		if !f.improve(i >= plainSteps) {
			break
		}
	}

	for i := range bins {
		m.below[i+1] = m.below[i] + math.Exp(f.x[i])/bins
	}
	total := m.below[bins]
	for i := range m.below {
		m.below[i] /= total
	}
	for d := range m.devices {
		if dev := &m.devices[d]; dev.known {
			dev.whole = math.Exp(f.x[bins+2*d]) * total
			dev.fixed = math.Exp(f.x[bins+2*d+1])
		}
	}
}

// gather lists the table's entries, the most telling first, and estimates the
// cost of joining from them.
func (m *model) gather(mem *memory) {
	m.evidence = m.evidence[:0]
	var sum, weights float64
	for _, c := range mem.Classes {
		scale := c.Size / m.size
		octaves := math.Abs(math.Log2(scale))
		for _, e := range c.Entries {
			variance := square(m.noise)/e.Count + square(floorError) + square(octaveError*octaves) +
				min(square(ageError)*float64(mem.Clock-e.Seen), square(maxAgeError))
			if e.Doubt || e.Stale {
				variance += square(doubtError)
			}
			only := soleDevice(e.Shares)
			quickest := math.Inf(1)
			for _, t := range e.Seconds {
				if t > 0 {
					quickest = min(quickest, t)
				}
			}
			m.evidence = append(m.evidence, evidence{e, scale, octaves, variance, quickest, only})
			if only < 0 && !e.Doubt {
				weight := 1 / square(variance)
				sum += weight * e.Extra / float64(working(e.Shares)) / max(scale, 1)
				weights += weight
			}
		}
	}
	slices.SortStableFunc(m.evidence, func(a, b evidence) int { return cmp.Compare(a.variance, b.variance) })
	m.joinCost = 0
	if weights > 0 {
		m.joinCost = sum / weights
	}
}

// read turns the evidence into f's readings and starting point.
func (m *model) read(f *fitter) {
	var latest *evidence // the newest shared round of about this size
	for i := range m.evidence {
		if e := &m.evidence[i]; e.only < 0 && e.octaves < 0.5 && (latest == nil || e.Seen > latest.Seen) {
			latest = e
		}
	}
	f.readings = f.readings[:0]
	f.start = zeroed(f.start, bins+2*len(m.devices))
	f.previous, f.damping = zeroed(f.previous, len(f.start)), 1
	for d := range m.devices {
		dev, taken, best, shortest := &m.devices[d], 0, math.Inf(1), math.Inf(1)
		for _, e := range m.evidence {
			if e.Shares[d] == 0 {
				continue
			}
			if t := math.Sqrt(e.quickest * e.Seconds[d]); t < shortest {
				shortest = t
				f.start[bins+2*d+1] = math.Log(fixedGuess * shortest)
			}
			dev.known = true
			dev.near = dev.near || e.octaves <= nearOctaves
			if taken++; taken > maxReadings {
				continue
			}
			variance := e.variance
			if latest != nil && e.only >= 0 {
				variance += square(companyError)
			} else if latest != nil {
				variance += square(rowsError * distance(e.Shares, latest.Shares, d))
			}
			if variance < best {
				best = variance
				f.start[bins+2*d] = math.Log(e.Seconds[d] / (e.Shares[d] * e.scale))
			}
			lo, hi := span(e.Shares, d)
			lo = min(lo, 1-tiny)
			hi = min(max(hi, lo+tiny), 1)
			f.readings = append(f.readings, reading{d, lo * bins, hi * bins, e.scale, math.Log(e.Seconds[d]), variance})
		}
	}
	f.x = append(f.x[:0], f.start...)
}

// improve takes one step, and reports whether another is called for. When robust
// is set, readings far from the model lose weight.
func (f *fitter) improve(robust bool) bool {
	n := len(f.x)
	f.normal, f.step = zeroed(f.normal, n*n), zeroed(f.step, n)
	f.addPriors()
	var density [bins]float64
	for i := range density {
		density[i] = math.Exp(f.x[i]) / bins
	}
	for _, r := range f.readings {
		f.addReading(r, &density, robust)
	}
	factor, ok := lapack64.Potrf(blas64.Symmetric{Uplo: blas.Upper, N: n, Stride: n, Data: f.normal})
	if !ok {
		return false
	}
	lapack64.Potrs(factor, blas64.General{Rows: n, Cols: 1, Stride: 1, Data: f.step})

	longest := floats.Norm(f.step, math.Inf(1))
	if !(longest < math.MaxFloat64) {
		return false
	}
	if floats.Dot(f.step, f.previous) < 0 { // the last step overshot
		f.damping *= 0.6
	}
	copy(f.previous, f.step)
	floats.AddScaled(f.x, f.damping/max(1, longest), f.step)
	return f.damping*longest > 0.02
}

func (f *fitter) addPriors() {
	n := len(f.x)
	for i, x := range f.x {
		deviation := float64(binPrior)
		if i >= bins {
			deviation = [2]float64{speedPrior, fixedPrior}[(i-bins)%2]
		}
		f.normal[i*n+i] += 1 / square(deviation)
		f.step[i] += (f.start[i] - x) / square(deviation)
	}
	for i := range bins - 1 {
		// Costs are smooth as a rule, but an edge that the timings insist on may be sharp.
		weight := 1 / square(neighborPrior) / math.Sqrt(1+square((f.x[i+1]-f.x[i])/neighborPrior))
		f.normal[i*n+i] += weight
		f.normal[(i+1)*n+i+1] += weight
		f.normal[i*n+i+1] -= weight
		f.step[i] += weight * (f.x[i+1] - f.x[i])
		f.step[i+1] -= weight * (f.x[i+1] - f.x[i])
	}
}

func (f *fitter) addReading(r reading, density *[bins]float64, robust bool) {
	// The derivatives of the predicted time that are not zero, and their unknowns.
	var slope [bins + 2]float64
	var index [bins + 2]int
	k, at := 0, bins+2*r.device
	whole, fixed, variable := math.Exp(f.x[at])*r.scale, math.Exp(f.x[at+1]), 0.0
	for i := int(r.lo); float64(i) < r.hi; i++ {
		slope[k], index[k] = whole*density[i]*(min(r.hi, float64(i+1))-max(r.lo, float64(i))), i
		variable += slope[k]
		k++
	}
	slope[k], index[k] = variable, at
	slope[k+1], index[k+1] = fixed, at+1
	k += 2

	predicted := variable + fixed
	residual := r.logSeconds - math.Log(predicted)
	weight := 1 / r.variance
	if robust {
		weight /= 1 + square(residual)/(9*r.variance)
	}
	for i := range k {
		scaled := weight * slope[i] / square(predicted)
		f.step[index[i]] += scaled * predicted * residual
		row := f.normal[index[i]*len(f.x):]
		for j := i; j < k; j++ {
			row[index[j]] += scaled * slope[j]
		}
	}
}
