package energy_test

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/energy"
	sim "github.com/troika/troika/internal/testsupport/energysim"
)

// everyPlan returns the fewest joules of all plans of a Rough profile.
func everyPlan(rows energy.Profile, levels int, seconds float64) float64 {
	if seconds < 0 {
		return math.Inf(1)
	} else if len(rows) == 0 {
		return 0
	}
	best := math.Inf(1)
	for i, r := range rows[:levels] {
		best = min(best, r.Joules+everyPlan(rows[levels:], levels, seconds-r.Seconds-float64(min(i, 1))*20e-6*float64(r.Calls)))
	}
	return best
}

func TestPlansAreOptimal(t *testing.T) {
	rng := rand.New(rand.NewPCG(8, 8))
	for i := range 42 {
		regions, levels, slowdown := 1+i%6, 1+i%5, []float64{0, 0.5, 3, 7, 20, 1000, 7}[i%7]
		if i >= 38 {
			regions, levels = 40, 12
		}
		profile := sim.Rough(rng, regions, levels)
		shuffled := slices.Clone(profile)
		rng.Shuffle(len(shuffled), func(i, j int) { shuffled[i], shuffled[j] = shuffled[j], shuffled[i] })
		p, err := energy.NewPlan(shuffled, energy.PlanOptions{Slowdown: slowdown})
		require.NoError(t, err)
		best, limit := sim.Exact(profile, slowdown, p.Joules*1.00001)
		if regions < 10 {
			require.InEpsilon(t, everyPlan(profile, levels, limit), best, 1e-9)
		}
		assert.LessOrEqual(t, p.Seconds, limit)
		assert.InEpsilon(t, best, p.Joules, 1e-6)
		assert.Len(t, p.MHz, regions)
	}
}

func TestSwitchesAndTheEdgeOfTheBound(t *testing.T) {
	profile := energy.Profile{
		{Region: "long", MHz: 3000, Seconds: 0.5, Joules: 50}, {Region: "long", MHz: 2000, Seconds: 0.56998, Joules: 40},
		{Region: "short", MHz: 2500, Seconds: 0.5, Joules: 50, Calls: 1e5}, {Region: "short", MHz: 900, Seconds: 0.5, Joules: 1, Calls: 1e5},
	}
	for _, c := range []struct {
		opts        energy.PlanOptions
		long, short int
		seconds     float64
	}{
		{energy.PlanOptions{}, 3000, 2500, 1},
		{energy.PlanOptions{Slowdown: 7}, 2000, 2500, 1.07},
		{energy.PlanOptions{Slowdown: 6.9999}, 3000, 2500, 1},
		{energy.PlanOptions{Switch: new(time.Duration(0))}, 3000, 900, 1},
	} {
		p, err := energy.NewPlan(profile, c.opts)
		require.NoError(t, err)
		assert.Equal(t, map[string]int{"long": c.long, "short": c.short}, p.MHz)
		assert.InDelta(t, c.seconds, p.Seconds, 1e-12)
	}
	for _, opts := range []energy.PlanOptions{{Slowdown: -1}, {Slowdown: math.NaN()}, {Switch: new(-time.Second)}} {
		_, err := energy.NewPlan(profile, opts)
		require.ErrorIs(t, err, energy.ErrInvalid)
	}
	for _, bad := range []energy.Profile{nil, append(profile, profile[0]), {{Region: "a", MHz: 1, Joules: math.NaN()}}} {
		_, err := energy.NewPlan(bad, energy.PlanOptions{})
		require.ErrorIs(t, err, energy.ErrInvalid)
	}
}

func TestPredictRecoversItsModel(t *testing.T) {
	volts := func(mhz int) float64 { return 0.6 + float64(mhz)/5000 }
	row := func(mhz int, predicted bool) energy.Row {
		seconds := 2 + 3000/float64(mhz)
		return energy.Row{Region: "a", MHz: mhz, Seconds: seconds, Joules: seconds * (20 + 0.02*volts(mhz)*volts(mhz)*float64(mhz)), Predicted: predicted}
	}
	once := energy.Row{Region: "b", MHz: 3000, Seconds: 1, Joules: 1}
	got, err := energy.Profile{row(3000, false), row(1500, false), once}.Predict([]int{1000, 1500, 2000, 2000, 4000}, volts)
	require.NoError(t, err)
	want := energy.Profile{row(3000, false), row(2000, true), row(1500, false), row(1000, true), once}
	require.Len(t, got, len(want))
	for i, w := range want {
		assert.InEpsilonSlice(t, []float64{w.Seconds, w.Joules}, []float64{got[i].Seconds, got[i].Joules}, 1e-9)
		assert.Equal(t, w.Predicted, got[i].Predicted)
	}
	_, err = got.Predict([]int{0}, nil)
	require.ErrorIs(t, err, energy.ErrInvalid)
}

func TestReadProfile(t *testing.T) {
	want := energy.Profile{
		{Region: "copy, then sum", MHz: 3000, Seconds: 1.5, Joules: 90, Calls: 1},
		{Region: "copy, then sum", MHz: 2000, Seconds: 1.75, Joules: 70.5, Calls: 12, Predicted: true},
	}
	var written bytes.Buffer
	require.NoError(t, want.WriteCSV(&written))
	for _, text := range []string{
		written.String(),
		"\ufeffRun of Monday\r\n\r\nJoules;Note;Region;MHz;Seconds;Calls;Predicted\r\n90;x;copy, then sum;3000;1,5\r\n;;;\r\n70,5;;copy, then sum;2000,0;1,75;12;TRUE\r\n",
	} {
		got, err := energy.ReadProfile(strings.NewReader(text), "p.csv")
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}

	got, err := energy.ReadProfile(strings.NewReader("region,mhz,seconds,joules,calls\na,800.000,1.500,2.000,12.000\nA,800,1,1\n"), "p.csv")
	require.NoError(t, err)
	assert.Equal(t, energy.Profile{{Region: "a", MHz: 800, Seconds: 1.5, Joules: 2, Calls: 12}, {Region: "A", MHz: 800, Seconds: 1, Joules: 1, Calls: 1}}, got)

	const head = "region,mhz,seconds,joules,calls,predicted\na,3000,1,1\n"
	for text, message := range map[string]string{
		"":                                `p.csv:1: .*no header`,
		"title\nregion,mhz,seconds\n":     `p.csv:2: .*column joules is missing`,
		"region,mhz,seconds,joules,MHz\n": `p.csv:1: .*mhz appears twice`,
		"region;mhz;seconds;joules\na;800;2,5;1.200": `p.csv:2: .*joules is 1.200: .*thousands`,
		"region,mhz,seconds,joules\n":                `p.csv:1: .*no rows`,
		head + "\na,3000.0,2,2\n":                    `p.csv:4: .*duplicate.*line 2`,
		head + "b,3000,1,\n":                         `p.csv:3: .*joules is missing`,
		head + "b,3000\n":                            `p.csv:3: .*seconds is missing`,
		head + "b,3000,-1,1\n":                       `p.csv:3: .*negative`,
		head + "b,3000,1,NaN\n":                      `p.csv:3: .*joules is "NaN"`,
		head + "b,3000,1e300,1\n":                    `p.csv:3: .*seconds is 1e\+300`,
		head + "b,fast,1,1\n":                        `p.csv:3: .*mhz is "fast"`,
		head + "b,3.000,1,1\n":                       `p.csv:3: .*no separator`,
		head + "b,3000,1,1,0\n":                      `p.csv:3: .*calls is 0`,
		head + "b,3000,1,1,1,maybe\n":                `p.csv:3: .*true or false`,
		head + "a\x00,2000,1,1\n":                    `p.csv:3: .*looks like "a"`,
		head + "b,2000,2,3\nTotal,5000,3,4\n":        `p.csv:4: .*sum of the rows above`,
		head + "A,2000,1,1\nb,3000,1,1\n":            `p.csv:3: .*"A" looks like "a"`,
		head + "\uff41,2000,1,1\n":                   `p.csv:3: .*looks like "a"`,
		head + ",3000,1,1\n":                         `p.csv:3: .*no name`,
		head + "b,c,3000,1,1,1,no\n":                 `p.csv:3: .*put quotes`,
		head + "\"b,3000,1,1\n":                      `p.csv:3: .*quote`,
	} {
		_, err := energy.ReadProfile(strings.NewReader(text), "p.csv")
		require.ErrorIs(t, err, energy.ErrInvalid, text)
		assert.Regexp(t, message, err.Error())
	}
}
