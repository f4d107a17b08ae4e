package optimize

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack/lapack64"
)

const (
	noiseWeight = 0.01 // the expected share of the variance that no feature explains
	priorSpread = 1.1  // the standard deviation of a log weight around its expectation
	// A fit to few points is surer than it should be, so its deviations are widened.
	overconfidence = 1.7
)

// A process is a Gaussian process with a Matérn 3/2 kernel and a learned weight
// for each feature, plus a linear kernel over trends. Its training points are those that ran, then those that
// failed. So one Cholesky factor serves two models: its leading block predicts
// cost, and the whole predicts failure.
type process struct {
	features []feature
	trends   []func(Point) float64
	logs     []float64 // log weight of each feature, then of the noise
	steps    []float64 // the last signed change to each of logs
	weights  []float64

	x        [][]float64 // by feature, then by training point
	t        [][]float64 // by trend, then by training point
	y        []float64   // for the points that ran
	n        int         // all training points
	kernel   []float64   // n by n, lower half: the Cholesky factor
	slope    []float64   // n by n, lower half: d kernel / d squared distance
	diagonal []float64   // of the kernel itself
	spare    []float64

	alpha, failAlpha      []float64
	mean, scale, failRate float64
	row                   []float64
}

func newProcess(features []feature, trends []func(Point) float64) *process {
	g := &process{features: features, trends: trends, x: make([][]float64, len(features)), t: make([][]float64, len(trends))}
	for _, f := range features {
		g.logs = append(g.logs, f.prior)
	}
	g.logs = append(g.logs, math.Log(noiseWeight))
	g.steps, g.weights = make([]float64, len(g.logs)), make([]float64, len(g.logs))
	return g
}

func resize(s []float64, n int) []float64 { return slices.Grow(s[:0], n)[:n] }

// train sets the training data. The first len(y) points are those that ran.
func (g *process) train(points []Point, y []float64) {
	g.n, g.y = len(points), y
	for f := range g.features {
		g.x[f] = resize(g.x[f], g.n)
		for i, p := range points {
			g.x[f][i] = g.features[f].of(p)
		}
	}
	for k, trend := range g.trends {
		g.t[k] = resize(g.t[k], g.n)
		for i, p := range points {
			g.t[k][i] = trend(p)
		}
	}
	g.diagonal = resize(g.diagonal, g.n)
	g.kernel, g.slope, g.row = resize(g.kernel, g.n*g.n), resize(g.slope, g.n*g.n), resize(g.row, g.n)
}

// addDistances adds one feature's weighted squared distances from v to the first training points.
func (g *process) addDistances(sum []float64, f int, v, weight float64) {
	x := g.x[f][:len(sum)]
	if g.features[f].nominal {
		for j := range sum {
			if x[j] != v {
				sum[j] += weight
			}
		}
		return
	}
	for j := range sum {
		sum[j] += weight * (x[j] - v) * (x[j] - v)
	}
}

// matern returns the kernel at a squared distance, and its derivative by that.
func matern(squared float64) (value, slope float64) {
	r := math.Sqrt(3 * squared)
	e := math.Exp(-r)
	return (1 + r) * e, -1.5 * e
}

func (g *process) factor(n int) blas64.Triangular {
	return blas64.Triangular{Uplo: blas.Lower, Diag: blas.NonUnit, N: n, Stride: g.n, Data: g.kernel}
}

// solve multiplies v by the inverse of the kernel's leading block.
func (g *process) solve(v []float64) []float64 {
	vector := blas64.Vector{N: len(v), Inc: 1, Data: v}
	blas64.Trsv(blas.NoTrans, g.factor(len(v)), vector)
	blas64.Trsv(blas.Trans, g.factor(len(v)), vector)
	return v
}

// fit conditions the process on its training data, and reports whether it could.
func (g *process) fit() bool {
	for f, x := range g.logs {
		g.weights[f] = math.Exp(x)
	}
	for i := range g.n {
		row := g.kernel[i*g.n:][:i+1]
		clear(row)
		for f := range g.features {
			g.addDistances(row[:i], f, g.x[f][i], g.weights[f])
		}
		for j := range i {
			row[j], g.slope[i*g.n+j] = matern(row[j])
		}
		row[i] = 1 + g.weights[len(g.features)]
		for _, t := range g.t {
			floats.AddScaled(row, t[i], t[:i+1])
		}
		g.diagonal[i] = row[i]
	}
	if _, ok := lapack64.Potrf(blas64.Symmetric{Uplo: blas.Lower, N: g.n, Stride: g.n, Data: g.kernel}); !ok {
		return false
	}
	// The constant mean and the scale have closed forms.
	ran := len(g.y)
	ones := g.solve(slices.Repeat([]float64{1}, ran))
	g.mean = floats.Dot(ones, g.y) / floats.Sum(ones)
	centred := slices.Clone(g.y)
	floats.AddConst(-g.mean, centred)
	g.alpha = g.solve(slices.Clone(centred))
	g.scale = max(floats.Dot(centred, g.alpha)/float64(ran), 1e-12)

	g.failRate, g.failAlpha = float64(g.n-ran)/float64(g.n), nil
	if ran < g.n {
		g.failAlpha = slices.Repeat([]float64{-g.failRate}, g.n)
		floats.AddConst(1, g.failAlpha[ran:])
		g.solve(g.failAlpha)
	}
	return true
}

// learn moves the weights one step up the posterior, by resilient propagation.
// Steps carry over from one proposal to the next, so few are needed each time.
// It follows a fit, and must be followed by one.
func (g *process) learn() {
	ran := len(g.y)
	inverse := g.factor(ran)
	inverse.Data = append(g.spare[:0], g.kernel...)
	g.spare = inverse.Data
	if _, ok := lapack64.Potri(inverse); !ok {
		return
	}
	gradient := make([]float64, len(g.logs))
	for i := range ran {
		w := inverse.Data[i*g.n:][:i+1]
		gradient[len(g.features)] += (g.alpha[i]*g.alpha[i]/g.scale - w[i]) / 2
		for j := range i {
			w[j] = (g.alpha[i]*g.alpha[j]/g.scale - w[j]) * g.slope[i*g.n+j]
		}
		for f := range g.features {
			clear(g.row[:i])
			g.addDistances(g.row[:i], f, g.x[f][i], 1)
			gradient[f] += floats.Dot(g.row[:i], w[:i])
		}
	}
	for f, slope := range gradient {
		prior := math.Log(noiseWeight)
		if f < len(g.features) {
			prior = g.features[f].prior
		}
		slope = slope*g.weights[f] - (g.logs[f]-prior)/(priorSpread*priorSpread)
		size := math.Abs(g.steps[f]) / 2
		if slope*g.steps[f] > 0 {
			size *= 2.6
		}
		g.steps[f] = math.Copysign(min(max(size, 0.1), 0.6), slope)
		g.logs[f] = min(max(g.logs[f]+g.steps[f], prior-7), prior+6)
	}
}

// acquisition is the expected improvement at p on a value of y, times the chance that p
// runs. It returns 0 early if that cannot exceed toBeat.
func (g *process) acquisition(p Point, y, toBeat float64) float64 {
	k := g.row
	clear(k)
	for f := range g.features {
		g.addDistances(k, f, g.features[f].of(p), g.weights[f])
	}
	for j := range k {
		k[j], _ = matern(k[j])
	}
	variance := 1.0
	for i, trend := range g.trends {
		v := trend(p)
		floats.AddScaled(k, v, g.t[i])
		variance += v * v
	}
	runs := 1.0
	if g.failAlpha != nil {
		runs = min(max(1-g.failRate-floats.Dot(k, g.failAlpha), 0.01), 1)
		runs *= runs
	}
	k = k[:len(g.y)]
	gain := y - g.mean - floats.Dot(k, g.alpha)
	// The nearest point alone bounds the variance, and spares most candidates the solve.
	nearest := floats.MaxIdx(k)
	if runs*g.improvement(gain, variance-k[nearest]*k[nearest]/g.diagonal[nearest]) <= toBeat {
		return 0
	}
	blas64.Trsv(blas.NoTrans, g.factor(len(k)), blas64.Vector{N: len(k), Inc: 1, Data: k})
	return runs * g.improvement(gain, variance-floats.Dot(k, k))
}

func (g *process) improvement(gain, variance float64) float64 {
	sigma := overconfidence * math.Sqrt(g.scale*max(variance, 1e-12))
	z := gain / sigma
	return gain*math.Erfc(-z/math.Sqrt2)/2 + sigma*math.Exp(-z*z/2)/math.Sqrt(2*math.Pi)
}
