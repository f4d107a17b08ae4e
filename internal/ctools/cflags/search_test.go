package cflags

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A fakeBench multiplies the effects of the flags that are set, on a machine that drifts and stalls.
type fakeBench struct {
	effects map[string]float64 // 0 makes the program crash
	random  *rand.Rand
	drift   float64
	builds  int
	timed   map[string]int
	dueled  bool // since the last build
	stopAt  int
}

func newFakeBench(seed uint64, effects map[string]float64) *fakeBench {
	return &fakeBench{effects: effects, random: rand.New(rand.NewPCG(seed, 0)), drift: 1, timed: map[string]int{}}
}

func (f *fakeBench) effect(c config) (digest string, seconds float64) {
	seconds = 1
	for _, flag := range append(c.flags(), c[profiled]) {
		if e, ok := f.effects[flag]; ok {
			digest, seconds = digest+flag, seconds*e
		}
	}
	return "binary" + digest, seconds
}

func (f *fakeBench) build(_ context.Context, c config) (string, error) {
	if f.builds++; f.builds == f.stopAt {
		return "", context.Canceled
	}
	f.dueled = false
	digest, _ := f.effect(c)
	return digest, nil
}

func (f *fakeBench) duel(_ context.Context, c, champion config, over rule) (estimate, int, error) {
	timer := func(c config) func() (float64, error) {
		return func() (float64, error) {
			_, seconds := f.effect(c)
			if seconds == 0 {
				return 0, &failure{Crashed, "signal"}
			}
			f.drift *= 1 + 0.005*f.random.NormFloat64()
			if f.random.IntN(25) == 0 {
				seconds *= 1.4
			}
			return seconds * f.drift * (1 + 0.01*f.random.NormFloat64()), nil
		}
	}
	digest, _ := f.effect(c)
	if !f.dueled {
		f.timed[digest]++
	}
	f.dueled = true
	return duel(timer(c), timer(champion), over)
}

func fakeSearch(f *fakeBench) *search {
	s := &search{bench: f, notify: func() {}, knobs: []knob{
		{name: profiled, values: []string{"on"}},
		{name: level, values: []string{"-O3", "-Os"}},
		{name: arch, values: []string{"-march=native"}},
		{name: lto, values: []string{"-flto"}},
	}}
	for i := range 150 {
		s.knobs = append(s.knobs, knob{fmt.Sprint("k", i), []string{fmt.Sprint("-fk", i)}, 1})
	}
	s.Trials = []trial{{Config: config{}, Digest: "binary", Ratio: 1, Score: 1}}
	return s
}

var fakeEffects = map[string]float64{"-O3": 0.8, "-Os": 1.5, "on": 0.9, "-flto": 1.1, "-fk7": 0.9, "-fk99": 0.9, "-fk3": 1.3, "-fk4": 1.2, "-fk50": 0}

func TestSearchFindsTheFlagsThatMatterAndNoOthers(t *testing.T) {
	for seed := range uint64(3) {
		f := newFakeBench(seed, fakeEffects)
		s := fakeSearch(f)
		s.seed = seed
		winner, minimal, err := s.run(t.Context(), 200)
		require.NoError(t, err)
		assert.Equal(t, "-O3 -fk7 -fk99 +pgo", winner.String())
		assert.True(t, minimal)
		assert.LessOrEqual(t, f.builds, 200)
		assert.Positive(t, s.progress().Faults[Crashed])
		for digest, n := range f.timed {
			assert.Equal(t, 1, n, digest)
		}
	}
}

func TestSearchKeepsToItsBudget(t *testing.T) {
	for _, budget := range []int{1, 2, 5, 17} {
		f := newFakeBench(1, fakeEffects)
		winner, _, err := fakeSearch(f).run(t.Context(), budget)
		require.NoError(t, err)
		assert.LessOrEqual(t, f.builds, budget)
		assert.Equal(t, "-O3", winner[level])
	}
}

func TestSearchEndsWhenTheSpaceDoes(t *testing.T) {
	f := newFakeBench(1, fakeEffects)
	s := fakeSearch(f)
	s.knobs = s.knobs[:6]
	_, _, err := s.run(t.Context(), 5000)
	require.NoError(t, err)
	assert.Less(t, f.builds, 24*4)
}

func TestSearchResumes(t *testing.T) {
	f := newFakeBench(1, fakeEffects)
	f.stopAt = 31
	first := fakeSearch(f)
	_, _, err := first.run(t.Context(), 60)
	require.ErrorIs(t, err, context.Canceled)
	data, err := json.Marshal(first.history)
	require.NoError(t, err)

	f = newFakeBench(2, fakeEffects)
	second := fakeSearch(f)
	require.NoError(t, json.Unmarshal(data, &second.history))
	_, _, err = second.run(t.Context(), 60)
	require.NoError(t, err)
	assert.Equal(t, first.Trials, second.Trials[:31])
	assert.LessOrEqual(t, f.builds, 30)
}

func TestNoiseRarelyWinsADuel(t *testing.T) {
	f, wins := newFakeBench(1, nil), 0
	for range 1000 {
		_, won, err := fakeSearch(f).measure(t.Context(), config{}, false)
		require.NoError(t, err)
		if won {
			wins++
		}
	}
	assert.Less(t, wins, 4)
}

func TestGCCKnob(t *testing.T) {
	for line, want := range map[string][]string{
		"  -ftree-pre  \t[enabled]":                 {"-fno-tree-pre"},
		"  -ftracer  \t[disabled]":                  {"-ftracer"},
		"  -fira-algorithm=[CB|priority] \tCB":      {"-fira-algorithm=CB", "-fira-algorithm=priority"},
		"  --param=some-limit=<4,20> \t8":           {"--param=some-limit=4", "--param=some-limit=16", "--param=some-limit=20"},
		"  -ffinite-math-only \t[disabled]":         nil,
		"  --param=asan-stack=<0,1> \t1":            nil,
		"  -fpack-struct=<number>":                  nil,
		"The following options control parameters:": nil,
	} {
		assert.Equal(t, want, gccKnob(line).values, line)
	}
}

func TestKnobsComeFromTheCompiler(t *testing.T) {
	for name, want := range map[string]string{"gcc": "-fno-tree-pre", "clang": "-mllvm -inline-threshold=1000"} {
		t.Run(name, func(t *testing.T) {
			c := &compiler{argv: needCompiler(t, name)}
			require.NoError(t, c.identify(t.Context()))
			knobs, err := c.knobs(t.Context(), Options{}, []string{"-fno-omit-frame-pointer"})
			require.NoError(t, err)
			var all []string
			for _, k := range knobs {
				all = slices.Concat(all, k.values)
			}
			assert.Contains(t, all, want)
			for _, flag := range []string{"-fomit-frame-pointer", "-Ofast", "-ffast-math", "-fassociative-math", "-fno-math-errno",
				"-fno-signed-zeros", "-fshort-enums", "-fpack-struct", "-fwrapv", "-fallow-store-data-races", "-fcx-limited-range"} {
				assert.NotContains(t, all, flag)
			}
		})
	}
}
