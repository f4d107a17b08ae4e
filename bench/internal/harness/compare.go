package harness

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"
)

// Sample is one timed run.
type Sample struct {
	Elapsed time.Duration
	Check   uint64 // a digest of the result, such as a Checksum
}

// Contender is one way to do a comparison's work. Every call of Run starts
// from the same input and times only the work itself.
type Contender struct {
	Name string
	Run  func() (Sample, error)

	// Once takes a single sample, for a slow baseline that no target rests on.
	Once bool
}

// Timed returns a contender that calls reset, times work, and then calls check
// for the result's digest. reset may be nil.
func Timed(name string, reset, work func() error, check func() (uint64, error)) Contender {
	return Contender{Name: name, Run: func() (s Sample, err error) {
		if reset != nil {
			if err := reset(); err != nil {
				return s, err
			}
		}
		start := time.Now()
		if err := work(); err != nil {
			return s, err
		}
		s.Elapsed = time.Since(start)
		s.Check, err = check()
		return s, err
	}}
}

// Comparison is a row that sets the speed of Troika against that of its peers.
type Comparison struct {
	Name string // added to the case's name; may be empty

	// Work is what one run does, in Unit's terms: 1e9 cells are 1 for
	// "Gcell/s". If Unit is "ns", Work counts operations instead and the row
	// shows the time of one.
	Work float64
	Unit string

	// Bytes is the least memory traffic of a run that keeps nothing in cache
	// between passes, and Flops its float64 operations (a float32 one counts
	// half). Either may be 0. They give the distance from the ceilings.
	Bytes, Flops float64

	Troika Contender
	Peers  []Contender // the ratio is Troika's speed over the first one's
	Target Target      // for the ratio

	Warm   time.Duration // how long to keep running Troika between its cold run and the rounds
	Rounds int           // default 5, or 3 under -quick
	Plot   bool          // show the row in the plot
	Note   string
}

// Compare runs Troika once cold, and then every contender in turn for several
// rounds, and adds a row with the medians. It fails if any two samples' checks
// differ. A peer that returns NotMeasured is left out, and the row says so.
func (b *B) Compare(c Comparison) error {
	row := Row{Name: b.name, Unit: c.Unit, Target: c.Target, Note: c.Note, plot: c.Plot}
	if c.Name != "" {
		row.Name += "/" + c.Name
	}
	cold, err := c.Troika.Run()
	if err != nil {
		return fmt.Errorf("%s: %w", c.Troika.Name, err)
	}
	sample := func(who Contender) (float64, error) {
		if err := b.ctx.Err(); err != nil {
			return 0, err
		}
		s, err := who.Run()
		switch {
		case err != nil:
			return 0, fmt.Errorf("%s: %w", who.Name, err)
		case s.Check != cold.Check:
			return 0, fmt.Errorf("results differ: %s gave %016x, and the first run of %s %016x", who.Name, s.Check, c.Troika.Name, cold.Check)
		}
		return seconds(s), nil
	}
	for start := time.Now(); time.Since(start) < c.Warm; {
		if _, err := sample(c.Troika); err != nil {
			return err
		}
	}

	all := append([]Contender{c.Troika}, c.Peers...)
	times := make([][]float64, len(all))
	absent := make([]bool, len(all))
	if c.Rounds == 0 {
		c.Rounds = Pick(b, 5, 3)
	}
	for round := range c.Rounds {
		for turn := range all {
			i := (turn + round + 1) % len(all) // nobody always goes first
			if absent[i] || all[i].Once && round > 0 {
				continue
			}
			t, err := sample(all[i])
			if reason, ok := errors.AsType[notMeasured](err); ok && i > 0 {
				absent[i] = true
				row.addNote(all[i].Name + " " + reason.Error())
				continue
			}
			if err != nil {
				return err
			}
			times[i] = append(times[i], t)
		}
	}

	for i, who := range all {
		if !absent[i] {
			row.Contenders = append(row.Contenders, c.summarise(who.Name, times[i], Median(times[0])))
		}
	}
	row.Value, row.Cold = row.Contenders[0].Value, c.value(seconds(cold))
	if len(c.Peers) > 0 && !absent[1] {
		row.Ratio = row.Contenders[1].Ratio
		row.ColdRatio = Median(times[1]) / seconds(cold)
		row.Verdict = c.Target.judge(row.Ratio)
	}
	if c.Bytes > 0 || c.Flops > 0 {
		if top := b.Ceilings(); top != nil {
			row.OfBandwidth = c.Bytes / Median(times[0]) / (top.GBps * 1e9)
			row.OfArithmetic = c.Flops / Median(times[0]) / (top.Gflops * 1e9)
		}
	}
	b.rows = append(b.rows, row)
	return nil
}

// seconds is never 0, which a coarse clock could report.
func seconds(s Sample) float64 { return max(s.Elapsed, 1).Seconds() }

func (c *Comparison) value(seconds float64) float64 {
	if c.Unit == "ns" {
		return seconds * 1e9 / c.Work
	}
	return c.Work / seconds
}

func (c *Comparison) summarise(name string, times []float64, troika float64) Timing {
	mid := Median(times)
	return Timing{
		Name:    name,
		Value:   c.value(mid),
		Spread:  (slices.Max(times) - slices.Min(times)) / 2 / mid,
		Ratio:   mid / troika,
		Seconds: times,
	}
}

// Median returns the middle of xs, or NaN if there are none.
func Median(xs []float64) float64 {
	if len(xs) == 0 {
		return math.NaN()
	}
	s := slices.Sorted(slices.Values(xs))
	return (s[(len(s)-1)/2] + s[len(s)/2]) / 2
}
