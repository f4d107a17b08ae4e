package place

// retryAfter is how many times its own cost must have been spent elsewhere
// before a site that is never chosen is timed again.
const retryAfter = 100

// Pace is what is known of one kind of task at one site.
type Pace struct {
	Usable  bool
	Seconds float64 // for a unit of work on one slot; 0 until it is measured

	samples   int
	running   int
	elsewhere float64 // units of work times their seconds, since it last ran here
}

// Observe takes in a measurement. The first few replace each other, since they
// start cold; after them a slow one is more often an interruption than news.
func (p *Pace) Observe(seconds float64) {
	if !(seconds >= 0) {
		return
	}
	seconds = max(seconds, 1e-18)
	if p.samples++; p.samples <= 2 {
		p.Seconds = seconds
	} else {
		p.Seconds += (min(seconds, 4*p.Seconds) - p.Seconds) / 4
	}
}

func (p *Pace) known() bool { return p.Usable && p.Seconds > 0 }
