// Package tuning measures the optimizers on recorded GPU spaces, and what a
// tuner costs and gains a running program.
package tuning

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/troika/troika/bench/internal/harness"
	"github.com/troika/troika/internal/runtime/tune/replay"
	"github.com/troika/troika/optimize"
)

// Suite is the tuning benchmarks.
var Suite = harness.Suite{
	Name: "tuning",
	Cases: append([]harness.Case{
		{Name: "recorded", Run: recorded},
		{Name: "holding", Run: holding},
		{Name: "online", Run: online},
		{Name: "noisy", Run: noisy},
		{Name: "second-process", Run: secondProcess},
	}, chainCases()...),
	Children: []*harness.Child{transposer, neighbour},
}

// Each budget's target is what Kernel Tuner's best strategy scores with four times as many evaluations.
var budgets = []struct {
	evaluations int
	target      float64
}{{25, 0.875}, {50, 0.960}}

// recorded scores the default strategy: the optimum's time over the best found, as a mean over seeds.
func recorded(b *harness.B) error {
	if b.Data == "" {
		return harness.NotMeasured("give -data a directory that holds tuning/*.csv.gz")
	}
	dir := filepath.Join(b.Data, "tuning")
	names, _ := fs.Glob(os.DirFS(dir), "*.csv.gz")
	if len(names) == 0 {
		return harness.NotMeasured("there is no *.csv.gz in %s", dir)
	}
	peers, err := readPeers(filepath.Join(dir, "peers.csv"))
	if err != nil {
		return err
	}
	var spaces []string
	var scores []spaceScores
	slowest := 0.0
	for _, name := range names {
		s, seconds, err := scoreSpace(b, filepath.Join(dir, name))
		if err != nil {
			return err
		}
		space := strings.TrimSuffix(name, ".csv.gz")
		s.kernel, _, _ = strings.Cut(space, "_")
		for i, budget := range budgets {
			b.Figure(harness.Figure{
				Name: fmt.Sprintf("%s/%d", space, budget.evaluations), Value: s.with[i], Unit: "score",
				Note: peers.note(budget.evaluations, space),
			})
		}
		spaces, scores, slowest = append(spaces, space), append(scores, s), max(slowest, seconds)
	}
	for i, budget := range budgets {
		var mean, heldOut, without float64
		for _, s := range scores {
			mean += s.with[i] / float64(len(scores))
			without += s.without[i] / float64(len(scores))
			heldOut += s.heldOut(scores)[i] / float64(len(scores))
		}
		b.Figure(harness.Figure{
			Name: fmt.Sprintf("mean/%d", budget.evaluations), Value: mean, Unit: "score",
			Target: harness.AtLeast(budget.target), Note: peers.note(budget.evaluations, spaces...),
		})
		b.Figure(harness.Figure{
			Name: fmt.Sprintf("held-out/%d", budget.evaluations), Value: heldOut, Unit: "score",
			Target: harness.AtLeast(budget.target),
			Note:   fmt.Sprintf("a kernel has the priors only if they help on the other kernels' spaces; %.3f with none", without),
		})
	}
	b.Figure(harness.Figure{Name: "replay-50", Value: slowest, Unit: "s", Target: harness.AtMost(2), Note: "slowest space and seed, reading included"})
	return nil
}

// spaceScores has a space's score for each budget, with the priors and without.
type spaceScores struct {
	kernel        string
	with, without []float64
}

// heldOut returns the scores under the choice that the spaces of all other kernels would make.
func (s spaceScores) heldOut(all []spaceScores) []float64 {
	help := 0.0
	for _, other := range all {
		if other.kernel != s.kernel {
			help += floats.Sum(other.with) - floats.Sum(other.without)
		}
	}
	if help > 0 {
		return s.with
	}
	return s.without
}

func scoreSpace(b *harness.B, path string) (s spaceScores, slowest float64, err error) {
	began := time.Now()
	table, err := replay.Open(path)
	if err != nil {
		return s, 0, err
	}
	reading, seeds := time.Since(began), harness.Pick[uint64](b, 30, 3)
	s.with, s.without = make([]float64, len(budgets)), make([]float64, len(budgets))
	for noPriors, scores := range map[bool][]float64{false: s.with, true: s.without} {
		for seed := range seeds {
			began = time.Now()
			trace, err := table.Search(b.Context(), budgets[len(budgets)-1].evaluations, optimize.Options{Seed: seed, NoPriors: noPriors})
			if err != nil {
				return s, 0, err
			}
			slowest = max(slowest, (reading + time.Since(began)).Seconds())
			for i, budget := range budgets {
				scores[i] += table.Score(trace[:min(budget.evaluations, len(trace))]) / float64(seeds)
			}
		}
	}
	return s, slowest, nil
}

// peerTable is peers.csv: a header, then rows of space, strategy and scores in columns such as n100.
type peerTable [][]string

func readPeers(path string) (peerTable, error) {
	f, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer f.Close()
	rows, err := csv.NewReader(f).ReadAll()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return rows, nil
}

// best returns the strategy with the highest mean over the spaces, or "" if none covers them all.
func (t peerTable) best(evaluations int, spaces []string) (strategy string, mean float64) {
	if len(t) == 0 {
		return "", 0
	}
	column := slices.Index(t[0], fmt.Sprint("n", evaluations))
	sums, counts := map[string]float64{}, map[string]int{}
	for _, row := range t[1:] {
		if column < 2 || !slices.Contains(spaces, row[0]) {
			continue
		}
		if score, err := strconv.ParseFloat(row[column], 64); err == nil {
			sums[row[1]] += score / float64(len(spaces))
			if counts[row[1]]++; counts[row[1]] == len(spaces) && sums[row[1]] > mean {
				strategy, mean = row[1], sums[row[1]]
			}
		}
	}
	return strategy, mean
}

func (t peerTable) note(evaluations int, spaces ...string) string {
	var parts []string
	for _, n := range []int{evaluations, 4 * evaluations} {
		if strategy, mean := t.best(n, spaces); strategy != "" {
			parts = append(parts, fmt.Sprintf("%.3f in %d (%s)", mean, n, strategy))
		}
	}
	if parts == nil {
		return "no peer scores"
	}
	return "Kernel Tuner's best: " + strings.Join(parts, ", ")
}
