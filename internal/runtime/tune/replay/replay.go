// Package replay runs the optimizers on a recorded space: a table with the
// measured time of every permitted configuration.
package replay

import (
	"context"
	"math"
	"strconv"

	"github.com/troika/troika/optimize"
)

// A Table is a recorded space. Rows are counted from 0.
type Table struct {
	Names   []string // of the parameters
	Ignored []string // columns after the time that are not needed to tell rows apart

	dims   []optimize.Dim
	values [][]string // by parameter and level
	points []optimize.Point
	times  []float64 // NaN for a failure
	rows   map[string]int
}

func key(p optimize.Point) string {
	text := make([]byte, 0, 64)
	for _, level := range p {
		text = append(strconv.AppendInt(text, int64(level), 36), ' ')
	}
	return string(text)
}

// Len returns the number of rows.
func (t *Table) Len() int { return len(t.points) }

// Time returns a row's time in milliseconds, or NaN if it failed.
func (t *Table) Time(row int) float64 { return t.times[row] }

// Value returns the value of parameter i in a row.
func (t *Table) Value(row, i int) string { return t.values[i][t.points[row][i]] }

// Fastest returns the fastest of the rows, or -1 if they all failed.
func (t *Table) Fastest(rows []int) int {
	best := -1
	for _, row := range rows {
		if !math.IsNaN(t.times[row]) && (best < 0 || t.times[row] < t.times[best]) {
			best = row
		}
	}
	return best
}

// Score is the table's lowest time over the lowest among the rows: 1 at best,
// and 0 if they all failed.
func (t *Table) Score(rows []int) float64 {
	best := t.Fastest(rows)
	if best < 0 {
		return 0
	}
	optimum := t.times[best]
	for _, ms := range t.times {
		if ms < optimum {
			optimum = ms
		}
	}
	return optimum / t.times[best]
}

// Search evaluates up to budget distinct rows and returns them in order. The
// search knows which rows exist, but learns a time only by evaluating its row.
// If ctx ends, Search returns the rows so far with the error.
func (t *Table) Search(ctx context.Context, budget int, opts optimize.Options) ([]int, error) {
	search, err := optimize.New(optimize.Space{Dims: t.dims, Points: t.points}, opts)
	if err != nil {
		return nil, err
	}
	var trace []int
	for len(trace) < budget {
		if err := ctx.Err(); err != nil {
			return trace, err
		}
		p, ok := search.Ask()
		if !ok {
			break
		}
		row := t.rows[key(p)]
		trace = append(trace, row)
		search.Tell(p, t.times[row])
	}
	return trace, nil
}
