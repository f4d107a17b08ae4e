package param_test

import (
	"encoding/json"
	"math"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/troika/troika/param"
)

func TestValues(t *testing.T) {
	for _, c := range []struct {
		p       param.Any
		want    []string
		ordered bool
	}{
		{param.Int("a", -1, 2, 0), []string{"-1", "0", "1", "2"}, true},
		{param.Int("a", 10, 45, 20, param.Step(10)), []string{"10", "20", "30", "40"}, true},
		{param.Int("a", 3, 40, 8, param.PowersOfTwo()), []string{"4", "8", "16", "32"}, true},
		{param.Int("a", 7, 7, 7), []string{"7"}, true},
		{param.Float("a", 0, 0.3, 0.1, param.Step(0.1)), []string{"0", "0.1", "0.2", "0.3"}, true},
		{param.Float("a", -0.3, 0.1, 0.1, param.Step(0.1)), []string{"-0.3", "-0.2", "-0.1", "0", "0.1"}, true},
		{param.Float("a", 0.25, 3, 1, param.PowersOfTwo()), []string{"0.25", "0.5", "1", "2"}, true},
		{param.Bool("a", true), []string{"false", "true"}, false},
		{param.Choice("a", "map", "sort"), []string{"map", "sort"}, false},
		{param.Choice("a", 8, 16, 48), []string{"8", "16", "48"}, true},
		{param.Choice("a", 16, 8, 48), []string{"16", "8", "48"}, false},
		{param.Ordered("a", time.Second, time.Millisecond, time.Second), []string{"1ms", "1s"}, true},
	} {
		require.NoError(t, c.p.Err())
		assert.Equal(t, c.want, c.p.Info().Choices)
		assert.Equal(t, c.ordered, c.p.Grid().Ordered, c.want)
		for _, text := range c.want {
			require.NoError(t, c.p.SetText(param.Live, " "+text))
			assert.Equal(t, text, c.p.Info().Value)
		}
	}
}

func TestBadDeclarations(t *testing.T) {
	for want, p := range map[string]param.Any{
		"lowest, highest, start": param.Int("a", 9, 1, 5),
		"the start 0":            param.Int("a", 1, 9, 0),
		"the start 3":            param.Int("a", 1, 9, 3, param.PowersOfTwo()),
		"the start 5":            param.Int("a", 5, 7, 5, param.PowersOfTwo()),
		"the start NaN":          param.Float("a", 0, 1, math.NaN()),
		"the start x":            param.Ordered("a", "x", "y"),
		"positive":               param.Int("a", 1, 9, 1, param.Step(0)),
		"whole number":           param.Int("a", 1, 9, 1, param.Step(0.5)),
		"not both":               param.Int("a", 1, 9, 1, param.Step(1), param.PowersOfTwo()),
		"above 0":                param.Int("a", 0, 9, 1, param.PowersOfTwo()),
		"2^53":                   param.Int("a", math.MinInt, math.MaxInt, 0),
		"+Inf is not a finite":   param.Float("a", 0, math.Inf(1), 1),
		"NaN to":                 param.Float("a", math.NaN(), 1, 1),
		"no values":              param.Choice[string]("a"),
		"twice":                  param.Choice("a", "x", "x"),
		"compared":               param.Choice[any]("a", []int{1}),
		"give it a name":         param.Bool("a=b", false),
		"make it with":           new(param.Parameter[int]),
	} {
		require.ErrorIs(t, p.Err(), param.ErrInvalid, want)
		assert.ErrorContains(t, p.Err(), want)
		assert.Equal(t, p.Err(), p.SetText(param.Code, "1"))
		_, err := param.NewSpace(p)
		assert.Equal(t, p.Err(), err)
	}
	for _, params := range [][]param.Any{{nil}, {(*param.Parameter[int])(nil)}, {param.Bool("a", true), param.Bool("A", true)}} {
		_, err := param.NewSpace(params...)
		assert.ErrorIs(t, err, param.ErrInvalid)
	}
}

func TestLevelsAscendAndSurviveText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		lo := rapid.Float64Range(-1e6, 1e6).Draw(t, "lo")
		hi := lo + rapid.Float64Range(1e-3, 1e9).Draw(t, "width")
		start := rapid.Float64Range(lo, hi).Draw(t, "start")
		n := rapid.IntRange(-1<<40, 1<<40).Draw(t, "n")
		for _, p := range []param.Any{param.Float("f", lo, hi, start), param.Int("i", n, 1<<41, n, param.Step(7))} {
			g := p.Grid()
			require.Equal(t, p.Info().Value, g.Text(g.Start))
			level := rapid.IntRange(1, g.Len-1).Draw(t, "level")
			require.Less(t, g.Number(level-1), g.Number(level))
			found, ok := g.Find(g.Text(level))
			require.True(t, ok)
			require.Equal(t, level, found)
		}
	})
}

func TestSetValidates(t *testing.T) {
	n, x := param.Int("n", 0, 10, 4, param.Step(2)), param.Float("x", 0, 1, 0.5)
	for _, err := range []error{
		n.Set(3), n.Set(12), n.Set(-2), n.SetText(param.Live, "two"), n.SetText(param.Tuned, "2"),
		x.Set(math.NaN()), x.Set(1.01), param.Choice("c", "a", "b").Set("z"),
	} {
		assert.ErrorIs(t, err, param.ErrInvalid)
	}
	assert.Equal(t, 4, n.Get())
	assert.False(t, n.Info().Pinned)
	require.NoError(t, x.Set(1/math.Pi))
	assert.Equal(t, 1/math.Pi, x.Get(), "a pin need not lie on the tuner's grid")
}

func TestLaterLayersHideEarlier(t *testing.T) {
	p := param.Int("p", 0, 9, 0)
	require.NoError(t, p.SetText(param.Live, "5"))
	require.NoError(t, p.SetText(param.Preset, "1"))
	require.NoError(t, p.Set(4))
	require.NoError(t, p.SetText(param.Env, "3"))
	require.NoError(t, p.SetText(param.File, "2"))
	for layer := param.Live; layer >= param.Tuned; layer-- {
		assert.Equal(t, int(layer), p.Get())
		data, err := json.Marshal(p.Info())
		require.NoError(t, err)
		var info param.Info
		require.NoError(t, json.Unmarshal(data, &info))
		assert.Equal(t, layer, info.Source)
		p.Unset(layer)
	}
	require.NoError(t, p.SetText(param.Env, "3"))
	require.NoError(t, p.Set(4))
	p.Release()
	assert.Equal(t, 3, p.Get())
}

func TestChangesWaitForTheIteration(t *testing.T) {
	p := param.Int("p", 0, 9, 0)
	s, err := param.NewSpace(p)
	require.NoError(t, err)
	s.Enter([]int{2})
	require.NoError(t, p.Set(7))
	s.Enter([]int{3})
	s.Leave()
	assert.Equal(t, 2, p.Get())
	s.Leave()
	assert.Equal(t, 7, p.Get())
	p.Release()
	assert.Equal(t, 2, p.Get())

	var wg sync.WaitGroup
	wg.Go(func() {
		for i := range 2000 {
			assert.NoError(t, p.Set(i%10))
			p.Release()
		}
	})
	for i := range 2000 {
		s.Enter([]int{i % 10})
		first := p.Get()
		for range 20 {
			require.Equal(t, first, p.Get())
		}
		s.Leave()
	}
	wg.Wait()
}

func TestSpacesTakeTurnsWithAParameter(t *testing.T) {
	p := param.Int("p", 0, 9, 0)
	a, _ := param.NewSpace(p)
	b, _ := param.NewSpace(p)
	for i := range 6 {
		s := []*param.Space{a, b}[i%2]
		s.Enter([]int{1 + i%2})
		assert.Equal(t, 1+i%2, p.Get())
		s.Leave()
	}
}

func TestConstraintsSeeCandidatesAndPins(t *testing.T) {
	a, b, outside := param.Int("a", 1, 9, 1), param.Int("b", 1, 9, 1), param.Int("limit", 0, 99, 12)
	s, _ := param.NewSpace(a, b)
	fits := func(c param.Config) bool { return a.In(c)*b.In(c) <= outside.In(c) }
	assert.True(t, s.Legal(fits)([]int{2, 3}))
	assert.False(t, s.Legal(fits)([]int{3, 3}))
	require.NoError(t, a.Set(9))
	assert.False(t, s.Legal(fits)([]int{0, 1}))
}

func TestALimitTakesAnyPositiveSetting(t *testing.T) {
	threads := param.Limit("threads", 16)
	require.NoError(t, threads.Err())
	assert.Equal(t, 16, threads.Get())
	for _, n := range []int{1, 7, 16, 1000} {
		require.NoError(t, threads.Set(n))
		assert.Equal(t, n, threads.Get())
	}
	require.ErrorIs(t, threads.Set(0), param.ErrInvalid)
	require.ErrorIs(t, param.Limit("threads", 0).Err(), param.ErrInvalid)
}
