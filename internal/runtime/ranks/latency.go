package ranks

import "github.com/troika/troika/internal/runtime/speed"

const (
	// Ranks meet three times in a round. It lasts as long as roundMeetings would, but
	// longestRound at most, since they hear of a cancellation only between rounds.
	roundMeetings               = 100
	shortestRound, longestRound = 10e-3, 0.1 // seconds
	// An exchange of halos takes about as long as exchangeMeetings: MPI's request, its
	// answer and the data each cross the network, and each waits to be noticed.
	exchangeMeetings = 6
	// A network whose meetings take less than slowMeeting seconds needs no deeper halos.
	slowMeeting = 200e-6
	// maxDepth bounds the steps between exchanges that latency may ask for.
	maxDepth = 256
)

// latency follows the seconds that a meeting takes when no rank is late for it.
type latency struct{ speed.Estimate }

// roundSeconds returns how long a round must be for its meetings to cost little.
func (l latency) roundSeconds() float64 {
	return min(max(roundMeetings*l.Pace(), shortestRound), longestRound)
}

// deepen doubles the steps between exchanges until their work hides one.
func (l latency) deepen(depth int, stepSeconds float64) int {
	for l.Pace() >= slowMeeting && 2*depth <= maxDepth && float64(depth)*stepSeconds < exchangeMeetings*l.Pace() {
		depth *= 2
	}
	return depth
}
