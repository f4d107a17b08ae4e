// Package vet checks a compiled program the first time that a device is to run it. A few
// rows of the waiting work run on scratch copies, on the device and on the CPU, and the
// device keeps the verdict.
//
// A program's first data is often zeros, on which most faults do not show. So the rows also
// run on random data, where that is safe. If it is not, the program is checked again later.
package vet

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/device"
	"github.com/troika/troika/internal/runtime/accelerators"
	"github.com/troika/troika/internal/runtime/execute/split"
	"github.com/troika/troika/internal/runtime/execute/work"
	"github.com/troika/troika/internal/runtime/footprint"
	"github.com/troika/troika/internal/runtime/launch"
	"github.com/troika/troika/internal/runtime/memory"
)

const (
	// A sample has about samplePoints points. It is cut down, by up to pilotShare times, if
	// they would take the CPU over sampleSeconds.
	samplePoints, pilotShare, sampleSeconds = 1<<14 + 37, 256, 0.02

	// A sample that would not use the program grows by this factor.
	growth = 4
	// maxTail is the most jobs after a fused launch that may shape its program.
	maxTail = 8
)

// leastRows has, by rank, enough rows for a block's tile and part of another.
var leastRows = [...]int{1: 1, 2: 67, 3: 11, 4: 5}

// Work is what a device's stream has stopped at.
type Work struct {
	On     *accelerators.Device // the caller has its turn, and its queue is empty
	Memory *memory.Manager
	Split  *split.Splitter

	// Those that are yet to be queued, a job for each piece.
	Pieces []work.Piece
	Jobs   []launch.Job
}

// check is that of one program.
type check struct {
	*Work
	stream  launch.Screened
	program launch.Program
	carried values // as the device has them now
	scale   scale  // if the work is a miniature of the real work
	telling bool   // it has agreed with the CPU on more than zeros
}

// errMismatch marks how a device has differed from the CPU.
type errMismatch struct{ error }

// Check checks the program of the first job, and tells the device what it has found. An
// error means that the device has failed in some other way.
func Check(w *Work, program launch.Program) (err error) {
	c := &check{Work: w, program: program}
	if c.stream, err = w.On.NewCheckStream(); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, c.stream.Close()) }()
	if c.carried, err = w.On.Stream.(launch.Screened).Carried(); err != nil {
		return err
	}
	err = c.compareSamples()
	mismatch, differs := errors.AsType[errMismatch](err)
	switch id := c.program.ID; {
	case differs:
		w.On.Judge(id, fmt.Errorf("in a sample of %s, %w", c.name(), mismatch.error))
	case c.program.Jobs > 1 && (errors.Is(err, device.ErrNoMemory) || errors.Is(err, errOtherProgram)):
		w.On.Forgo(id, fmt.Errorf("%s: %w", c.name(), err))
	case c.telling && err == nil:
		w.On.Judge(id, nil)
	case err == nil || errors.Is(err, errOtherProgram):
		w.On.Postpone(id)
	default:
		return err
	}
	return nil
}

// name says what the program runs.
func (c *check) name() string {
	var names []string
	for _, j := range c.Jobs[:c.program.Jobs] {
		if !slices.Contains(names, j.Kernel.Name) {
			names = append(names, j.Kernel.Name)
		}
	}
	if c.program.Jobs == 1 {
		return "kernel " + names[0]
	}
	return fmt.Sprintf("%d fused calls of %s", c.program.Jobs, strings.Join(names, ", "))
}

var errOtherProgram = errors.New("no small sample of the work runs the same program")

// compareSamples compares the smallest samples that run the program.
func (c *check) compareSamples() error {
	main := slices.MaxFunc(c.Pieces[:c.program.Jobs], func(a, b work.Piece) int { return a.Part.Points() - b.Part.Points() })
	rows, err := c.firstRows(&main)
	if err != nil {
		return err
	}
	err = c.compareRows(&main, rows)
	if errors.Is(err, errOtherProgram) && c.program.Jobs > 1 && endOnAnyData(c.Pieces[:c.program.Jobs]) {
		err = c.compareMiniature(main)
	}
	for errors.Is(err, errOtherProgram) && rows < main.Rows() {
		rows *= growth
		err = c.compareRows(&main, rows)
	}
	return err
}

// compareRows compares each sample of so many rows that runs the program: from the middle of
// the work and from each end.
func (c *check) compareRows(main *work.Piece, rows int) error {
	spare, outcome := max(main.Rows()-rows, 0), errOtherProgram
	for _, before := range slices.Compact([]int{spare / 2, spare, 0}) {
		if pieces := c.cut(main, before, spare-before); pieces != nil {
			if err := c.compare(pieces); err == nil {
				outcome = nil
			} else if !errors.Is(err, errOtherProgram) {
				return err
			}
		}
	}
	return outcome
}

// firstRows returns how many rows of the largest piece a sample should have.
func (c *check) firstRows(main *work.Piece) (int, error) {
	rows := max(footprint.CeilDiv(samplePoints, main.Part.Points()/main.Rows()), leastRows[main.Part.Rank])
	rows = min(rows, main.Rows())
	switch {
	case c.program.Jobs > 1 && !endOnAnyData(c.Pieces[:c.program.Jobs]):
		return main.Rows(), nil // the edges of a sample would mix the data of several steps
	case c.program.Jobs > 1 || main.Kernel.Work == abi.WorkFixed:
		return rows, nil
	}
	pilot := *main
	pilot.Part = main.Part.Turns(0, 0, footprint.CeilDiv(rows, pilotShare))
	t, err := c.newTrial([]work.Piece{pilot})
	defer t.free()
	if err != nil {
		return 0, err
	}
	timed, err := t.runOnHost(t.given)
	if err != nil {
		return 0, err
	}
	return max(int(min(float64(pilot.Rows())*sampleSeconds/max(timed.seconds, 1e-9), float64(rows))), pilot.Rows()), nil
}

func endOnAnyData(pieces []work.Piece) bool {
	return !slices.ContainsFunc(pieces, func(p work.Piece) bool { return !launch.EndsOnAnyData(p.Kernel) })
}

// cut returns the program's pieces less some rows at each end, or nil if those would run
// another program. A fused launch does not store what the next jobs overwrite, so cut adds
// as many of those as the program counts on.
func (c *check) cut(main *work.Piece, before, after int) []work.Piece {
	var pieces []work.Piece
	for _, p := range c.Pieces[:min(c.program.Jobs+maxTail, len(c.Pieces))] {
		// Only a first call gets scratch bins, and the tail runs on whatever the cut has left.
		if len(pieces) > 0 && len(p.Sums) > 0 || len(pieces) >= c.program.Jobs && !launch.EndsOnAnyData(p.Kernel) {
			break
		}
		switch {
		case p.Rows() <= before+after || p.Part.Rank != main.Part.Rank:
		case !p.MayCut(0) && !launch.EndsOnAnyData(p.Kernel): // a row may end only once those before it have run
			p.Part = p.Part.Turns(0, 0, p.Rows()-before-after)
		default:
			p.Part.Lo[0], p.Part.Hi[0] = p.Part.Lo[0]+before, p.Part.Hi[0]-after
		}
		if pieces = append(pieces, p); len(pieces) < c.program.Jobs {
			continue
		}
		if first, _ := c.stream.First(c.jobsOf(pieces)); first == c.program {
			return pieces
		}
	}
	return nil
}

// jobsOf returns the first jobs, over the boxes of some pieces and with nowhere for results to go.
func (c *check) jobsOf(pieces []work.Piece) []launch.Job {
	jobs := make([]launch.Job, len(pieces))
	for i, p := range pieces {
		j := c.Jobs[i]
		j.Views, j.Lo, j.Hi = slices.Clone(j.Views), p.Part.Lo, p.Part.Hi
		j.Settle = slices.Clone(j.Settle)
		j.Sink, j.FirstLeaf, j.Carry.Values = nil, 0, nil
		if i >= c.program.Jobs || c.program.Jobs == 1 {
			j.Config.Fuse = 0
		}
		jobs[i] = j
	}
	return jobs
}
