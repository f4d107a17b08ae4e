package balance

// Problem describes the round that is about to run.
type Problem struct {
	// Size is the number of points in one step.
	Size float64
	// Rows is the number of pieces that the problem can be cut into. Shares are
	// multiples of 1/Rows. Zero means that a cut can fall anywhere.
	Rows int
	// Steps is the number of steps that the caller knows to remain, or zero. It
	// is a lower bound: a loop is also expected to run as long again as it has.
	Steps int
	// Limits holds the largest share that each device can take: 1 for no limit,
	// 0 for a device that is not available. A device keeps its index for the
	// life of the Balancer, and the list may grow. When the limits sum to less
	// than 1, the first available device takes the excess.
	Limits []float64
}

// Plan says how to run a round.
type Plan struct {
	// Shares holds each device's fraction of the rows, to be cut contiguously in
	// device order. It sums to 1, or is all zero if no device is available. The
	// slice belongs to the Balancer and is valid until the next Ask.
	Shares []float64
	// Only is the device that takes everything, or -1.
	Only int
	// Changed reports that Shares differs from that of the previous Plan.
	Changed bool
	// Settled reports that the split is being held. When it is false the
	// Balancer is still measuring, and the round should be as short as can be
	// timed well.
	Settled bool
}

// Round reports what happened under the latest Plan.
type Round struct {
	// Steps is the number of steps that the round ran. Zero counts as one.
	Steps int
	// Shares holds the fraction of the rows that each device really ran. Nil
	// means those of the Plan.
	Shares []float64
	// Seconds holds each device's time for one step, with its launches and halo
	// copies but without the time that it waited for the others.
	Seconds []float64
	// Wall is the time of one step as the caller saw it, without Moving. Zero
	// means that of the slowest device.
	Wall float64
	// Moving is the time spent once, before the round, moving rows to their new
	// owners.
	Moving float64
}
