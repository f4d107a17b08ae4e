package place

import "github.com/troika/troika/internal/runtime/speed"

// retryAfter is how many times its own cost must have been spent elsewhere
// before a site that is never chosen is timed again.
const retryAfter = 100

// Pace is what is known of one kind of task at one site.
type Pace struct {
	Usable  bool
	Seconds float64 // for a unit of work on one slot; 0 until it is measured

	estimate  speed.Estimate // whose pace Observe copies to Seconds
	running   int
	elsewhere float64 // units of work times their seconds, since it last ran here
}

// Observe takes in the seconds that some units of work took on one slot.
func (p *Pace) Observe(seconds, work float64) {
	p.estimate.Observe(seconds, work)
	p.Seconds = p.estimate.Pace()
}

func (p *Pace) known() bool { return p.Usable && p.Seconds > 0 }

// Assume sets the pace to one that was not measured here, until the next reading replaces it.
func (p *Pace) Assume(seconds float64) {
	p.estimate = speed.From(seconds)
	p.estimate.Expire()
	p.Seconds = p.estimate.Pace()
}
