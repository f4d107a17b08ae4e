package energy_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/energy"
	sim "github.com/troika/troika/internal/testsupport/energysim"
)

func TestProfilePlanAndApply(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newChip(append(slices.Clone(twoRegions), sim.Region{Name: "blink", Memory: 1e-5}))
		m := monitor(t, nil, c.meter("cpu"))
		profile, skipped, err := m.Profile(t.Context(), c, []int{1500, 2200}, c.program(m, 50))
		require.NoError(t, err)
		assert.Equal(t, 3000, c.mhz)
		assert.Contains(t, skipped["blink"], "too short")
		require.Len(t, profile, 6)
		for i, row := range profile {
			truth := c.Row(twoRegions[i/3], row.MHz)
			assert.InEpsilon(t, 50*truth.Seconds, row.Seconds, 1e-6)
			assert.InEpsilon(t, 50*truth.Joules, row.Joules, 0.03)
		}
		profile, err = profile.Predict(c.MHz, nil)
		require.NoError(t, err)
		p, err := energy.NewPlan(profile, energy.PlanOptions{Slowdown: 7})
		require.NoError(t, err)

		before := c.run(m, 500)
		require.NoError(t, m.Apply(p, c))
		after := c.run(m, 500)
		report := m.Report().Plan
		assert.True(t, report.Active)
		assert.Equal(t, p.MHz, report.MHz)
		assert.Less(t, after.Seconds, 1.07*before.Seconds)
		assert.Less(t, after.Joules, 500*c.BestSingle(twoRegions, 7))
		assert.InDelta(t, 100*(1-after.Joules/before.Joules), *report.Saving, 2)

		_, _, err = m.Profile(t.Context(), c, nil, c.program(m, 1))
		require.ErrorIs(t, err, energy.ErrInvalid)
		require.NoError(t, m.Apply(nil, nil))
		failure := errors.New("no input")
		_, _, err = m.Profile(t.Context(), c, nil, func(context.Context) error {
			if c.mhz < 3000 {
				return failure
			}
			return nil
		})
		require.ErrorIs(t, err, failure)
		assert.Equal(t, 3000, c.mhz)
	})
}

func TestBackingOff(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*chip)
		reason string
		active bool
	}{
		"the input needs more arithmetic": {func(c *chip) { c.regions[0].Memory, c.regions[0].Arithmetic = 0.012, 0.008 }, "over the bound of 7%", true},
		"the clock saves nothing":         {func(c *chip) { c.Static, c.Dynamic, c.idle = 0, 0, 100 }, "saved nothing", false},
		"the clock cannot be set":         {func(c *chip) { c.refuse = errors.New("denied") }, "could not be set: denied", false},
	} {
		synctest.Test(t, func(t *testing.T) {
			chip := newChip(slices.Clone(twoRegions))
			m := monitor(t, nil, chip.meter("cpu"))
			require.NoError(t, m.Apply(plan(t, twoRegions, 7), chip))
			chip.run(m, 100)
			require.Empty(t, m.Report().Plan.Reason)

			c.change(chip)
			chip.run(m, 400)
			after, report := chip.run(m, 200), m.Report().Plan
			require.NoError(t, m.Apply(nil, nil))
			top := chip.run(m, 200)
			t.Log(name, report.MHz, after, top)
			assert.Contains(t, report.Reason, c.reason, name)
			assert.Equal(t, c.active, report.Active, name)
			assert.LessOrEqual(t, after.Seconds, 1.07*top.Seconds, name)
			assert.LessOrEqual(t, after.Joules, 1.001*top.Joules, name)
		})
	}
}

func TestOverlappingRegionsRunAtTheHigherFrequency(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, p := newChip(twoRegions), plan(t, twoRegions, 7)
		m := monitor(t, nil, c.meter("cpu"))
		require.ErrorIs(t, m.Apply(&energy.Plan{MHz: p.MHz}, c), energy.ErrInvalid)
		require.ErrorIs(t, m.Apply(p, nil), energy.ErrInvalid)
		require.NoError(t, m.Apply(p, c))
		require.Less(t, p.MHz["copy"], p.MHz["solve"])
		m.Region("copy").Begin()
		m.Region("unplanned").Do(func() { assert.Equal(t, p.MHz["copy"], c.mhz) })
		m.Region("solve").Do(func() { assert.Equal(t, p.MHz["solve"], c.mhz) })
		assert.Equal(t, p.MHz["copy"], c.mhz)
		require.NoError(t, m.Close())
		assert.Equal(t, 3000, c.mhz)
	})
}

func TestAProfileCountsNoTimeTwice(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newChip(twoRegions)
		m := monitor(t, nil, c.meter("cpu"))
		profile, skipped, err := m.Profile(t.Context(), c, []int{1500}, func(context.Context) error {
			m.Region("steps").Do(func() { c.run(m, 10) })
			m.Region("output").Do(func() {
				c.work(0.3, 40)
				m.Region("header").Do(func() { c.work(0.1, 40) })
			})
			return nil
		})
		require.NoError(t, err)
		assert.Contains(t, skipped["steps"], `contains "copy"`)
		assert.Contains(t, skipped["header"], `inside "output"`)
		total := 0.0
		for _, row := range profile {
			if row.MHz == 3000 {
				total += row.Seconds
			}
		}
		assert.InEpsilon(t, 10*(c.Row(twoRegions[0], 3000).Seconds+c.Row(twoRegions[1], 3000).Seconds)+0.4, total, 1e-6)
	})
}
