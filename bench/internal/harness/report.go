package harness

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
)

// Report is the outcome of a run.
type Report struct {
	Machine Machine `json:"machine"`
	Quick   bool    `json:"quick"`
	Rows    []Row   `json:"rows"`
}

// Verdict is how a row stands. It is empty if there was no target to judge by.
type Verdict string

// The verdicts.
const (
	Met     Verdict = "met"
	Missed  Verdict = "MISSED"
	Skipped Verdict = "not measured"
	Failed  Verdict = "FAILED"
)

// Row is a figure or, if it has contenders, a comparison.
type Row struct {
	Name    string  `json:"name"`
	Value   float64 `json:"value"`
	Unit    string  `json:"unit,omitempty"`
	Target  Target  `json:"target,omitzero"`
	Verdict Verdict `json:"verdict,omitempty"`
	Note    string  `json:"note,omitempty"`

	Contenders   []Timing `json:"contenders,omitempty"` // Troika first
	Ratio        float64  `json:"ratio,omitempty"`      // Troika's speed over its first peer's
	Cold         float64  `json:"cold,omitempty"`       // Value in Troika's first run
	ColdRatio    float64  `json:"cold_ratio,omitempty"`
	OfBandwidth  float64  `json:"of_bandwidth,omitempty"` // above 1 when data is reused in cache
	OfArithmetic float64  `json:"of_arithmetic,omitempty"`

	plot bool
}

// Timing is one contender's part of a comparison.
type Timing struct {
	Name    string    `json:"name"`
	Value   float64   `json:"value"`  // from the median time
	Spread  float64   `json:"spread"` // half the range of the times, over their median
	Ratio   float64   `json:"ratio"`  // Troika's speed over this one's
	Seconds []float64 `json:"seconds"`
}

func (r *Row) addNote(note string) {
	if r.Note != "" {
		r.Note += "; "
	}
	r.Note += note
}

// Count returns the number of rows with verdict v.
func (r *Report) Count(v Verdict) int {
	n := 0
	for _, row := range r.Rows {
		if row.Verdict == v {
			n++
		}
	}
	return n
}

// WriteJSON writes the report, every sample included, to a file.
func (r *Report) WriteJSON(path string) error {
	data, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(path, append(data, '\n'), 0o644)
}

// WriteTable writes the comparisons, then the figures, then what has no number.
func (r *Report) WriteTable(w io.Writer) error {
	m := r.Machine
	fmt.Fprintf(w, "%s, %d threads; %s; %s\n", m.CPU, m.Threads, m.Go, m.Compiler)
	if c := m.Ceilings; c != nil {
		fmt.Fprintf(w, "CPU ceilings: %s GB/s of memory, %s Gflop/s of float64 without FMA\n", number(c.GBps), number(c.Gflops))
	}
	if m.Load > float64(m.Threads) {
		fmt.Fprintf(w, "The load average was %.1f at the start. OpenMP suffers most on a busy machine, so distrust the ratios.\n", m.Load)
	}
	if r.Quick {
		fmt.Fprintln(w, "-quick: sizes are reduced, so the verdicts are only a guide")
	}
	var comparisons, figures, rest []string
	for _, row := range r.Rows {
		switch {
		case row.Verdict == Skipped || row.Verdict == Failed:
			rest = append(rest, fmt.Sprintf("%s\t%s: %s", row.Name, row.Verdict, row.Note))
		case row.Contenders == nil:
			figures = append(figures, strings.Join([]string{row.Name, number(row.Value) + " " + row.Unit, row.goal(), row.Note}, "\t"))
		default:
			comparisons = append(comparisons, row.comparison())
		}
	}
	tw := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	section := func(head string, lines []string) {
		if len(lines) > 0 {
			fmt.Fprintf(tw, "\n%s%s\n", head, strings.Join(lines, "\n"))
		}
	}
	section("case\tTroika\tpeer\tratio\tcold\ttarget\tof memory\tof flops\t\n", comparisons)
	section("figure\tvalue\ttarget\t\n", figures)
	section("", rest)
	fmt.Fprintf(tw, "\ntargets: %d met, %d missed; cases: %d not measured, %d failed\n", r.Count(Met), r.Count(Missed), r.Count(Skipped), r.Count(Failed))
	return tw.Flush()
}

func (r *Row) comparison() string {
	spread := func(t Timing) string { return unlessZero(" ±%.0f%%", 100*t.Spread) }
	peer, others := "", r.Contenders[1:]
	if r.Ratio > 0 {
		peer, others = others[0].Name+" "+number(others[0].Value)+spread(others[0]), others[1:]
	}
	var notes []string
	for _, t := range others {
		notes = append(notes, fmt.Sprintf("%s %s (%s)", t.Name, number(t.Value), unlessZero("%.2f×", t.Ratio)))
	}
	if r.Note != "" {
		notes = append(notes, r.Note)
	}
	return strings.Join([]string{
		r.Name, number(r.Value) + " " + r.Unit + spread(r.Contenders[0]), peer,
		unlessZero("%.2f×", r.Ratio), unlessZero("%.2f×", r.ColdRatio), r.goal(),
		unlessZero("%.0f%%", 100*r.OfBandwidth), unlessZero("%.0f%%", 100*r.OfArithmetic), strings.Join(notes, "; "),
	}, "\t")
}

func (r *Row) goal() string {
	if r.Target.Op == "" {
		return ""
	}
	return fmt.Sprintf("%s %g %s", r.Target.Op, r.Target.Bound, r.Verdict)
}

func unlessZero(format string, v float64) string {
	if v == 0 {
		return ""
	}
	return fmt.Sprintf(format, v)
}

// number keeps three significant digits, and whole numbers whole.
func number(v float64) string {
	if math.Abs(v) >= 100 {
		return strconv.FormatFloat(v, 'f', 0, 64)
	}
	return strconv.FormatFloat(v, 'g', 3, 64)
}
