package tune

import (
	"math"
	"slices"

	"github.com/troika/troika/param"
)

const maxHistory = 256

var nan = math.NaN()

func usable(x float64) bool { return x > 0 && x <= math.MaxFloat64 }

// State is a snapshot of a tuner, for reports. It always encodes as JSON.
type State struct {
	Name       string  `json:"name"`
	Phase      string  `json:"phase"` // searching, holding or paused
	Iterations int64   `json:"iterations"`
	Seconds    float64 `json:"seconds"` // in them; very short ones are sampled
	Trials     int     `json:"trials"`  // configurations tried against the best
	// Gain is the start's cost over that of Best, pins included: under 1 if they have made it slower.
	Gain float64 `json:"gain"`
	// GainError is its standard error, as a part of it, if it was measured under the present
	// conditions. If not, GainNote says in words what Gain is.
	GainError float64           `json:"gain_error,omitempty"`
	GainNote  string            `json:"gain_note,omitempty"`
	Start     map[string]string `json:"start"`
	Best      map[string]string `json:"best"`
	Params    []param.Info      `json:"params"`
	History   []Entry           `json:"history,omitempty"` // the latest measurements made while searching
	Error     string            `json:"error,omitempty"`   // why it cannot run, or could not save
	// Outcome is set while the objective is not time. Best is then the best for it.
	Outcome *Outcome `json:"outcome,omitempty"`
}

// An Entry is one measurement. Seconds and Cost are 0 if it gave none.
type Entry struct {
	Iteration int64    `json:"iteration"`
	Values    []string `json:"values"` // in the order of Params
	Seconds   float64  `json:"seconds"`
	Cost      float64  `json:"cost"` // for each unit of work
	Failed    bool     `json:"failed,omitempty"`

	view   *view // with levels, it stands in for Values until a report is made
	levels []int
}

func (t *Tuner) record(seconds, cost float64) {
	e := Entry{Iteration: t.iterations, view: t.runView, levels: t.levels}
	if usable(seconds) && usable(cost) {
		e.Seconds, e.Cost = seconds, cost
	}
	if len(t.history) == 2*maxHistory {
		t.history = slices.Delete(t.history, 0, maxHistory)
	}
	t.history = append(t.history, e)
}

// texts gives every parameter's value in a configuration.
func (t *Tuner) texts(pins []string, levels []int) []string {
	texts := make([]string, len(levels))
	for i, level := range levels {
		if pins[i] != "" {
			texts[i] = pins[i][1:]
		} else {
			texts[i] = t.grids[i].Text(level)
		}
	}
	return texts
}

// State describes the tuner.
func (t *Tuner) State() State {
	t.mu.Lock()
	v := t.view
	s := State{
		Name: t.name, Phase: "searching", Iterations: t.iterations, Trials: v.search.Trials(),
		Seconds: t.seconds, Start: map[string]string{}, Best: map[string]string{},
		History: slices.Clone(t.history[max(len(t.history)-maxHistory, 0):]),
	}
	s.Gain, s.GainError, s.GainNote = v.gain()
	if t.paused {
		s.Phase = "paused"
	} else if t.holding.Load() {
		s.Phase = "holding"
	}
	for _, err := range []error{t.saveErr, v.search.Err(), t.err} {
		if err != nil {
			s.Error = err.Error()
		}
	}
	best := v.expand(t.wantedBest())
	if o := t.activeOverride(); o != nil {
		s.Outcome = new(o.outcome)
	}
	t.mu.Unlock()

	for i, text := range t.texts(t.pins(), best) {
		name, grid := t.params[i].Name(), t.grids[i]
		s.Start[name], s.Best[name] = grid.Text(grid.Start), text
		s.Params = append(s.Params, t.params[i].Info())
	}
	for i, e := range s.History {
		e.Values = t.texts(e.view.pins, e.levels)
		e.view, e.levels = nil, nil
		s.History[i] = e
	}
	return s
}
