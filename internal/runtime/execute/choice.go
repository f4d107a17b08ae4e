package execute

import (
	"github.com/troika/troika/internal/runtime/execute/host"
	"github.com/troika/troika/internal/runtime/launch"
	"github.com/troika/troika/internal/runtime/timeline"
)

// Choice is how a round runs. None of it can change a result.
type Choice struct {
	Host      host.Shape
	OnDevices bool
	Shares    []float64       // by site
	Configs   []launch.Config // by site
	Exchange  int             // steps between exchanges of halos
	Parts     Parts

	// HostBarred says that the host is to finish what a failed device has begun only so
	// that the arrays stay whole, and the round then ends in an error.
	HostBarred bool
	// Settled says that the split is not being measured, and Trying that some tuner is
	// trying a setting that may be poor.
	Settled, Trying bool
}

// Timings is what a round has done and, if it is timed, how long that took.
type Timings struct {
	Timed bool
	// Moving says that the split has changed, and rows have yet to move. The seconds
	// of that move, a cost paid once, go to Moved.
	Moving bool

	Wall, Moved float64
	Copying     float64 // in exchanges of rows, until its reader resets it
	Sites       []SiteTiming

	// Drops lists the accelerators that have failed. If others may not take over, they
	// finish the round all the same, and Failure is the error to end it with.
	Drops   []Drop
	Failure error
}

// SiteTiming is one site's part in a round.
type SiteTiming struct {
	Seconds      float64
	Points, Rows int
}

// Drop is an accelerator that has left a round.
type Drop struct {
	Site  int
	Share float64 // that it had
	Cause error
}

// Now reads the clock, in seconds, if the round is timed.
func (t *Timings) Now() float64 {
	if !t.Timed {
		return 0
	}
	return timeline.Seconds()
}

// Points returns the points that all the sites have run.
func (t *Timings) Points() (points int) {
	for _, site := range t.Sites {
		points += site.Points
	}
	return points
}

func (t *Timings) exchanged(seconds float64) {
	t.Copying += seconds
	if t.Moving {
		t.Moving, t.Moved = false, seconds
	}
}

func (t *Timings) count(site, points, rows int, seconds float64) {
	if points > 0 {
		s := &t.Sites[site]
		s.Points, s.Rows, s.Seconds = s.Points+points, s.Rows+rows, s.Seconds+seconds
	}
}
