// Package balance splits a loop among devices: timings in, shares out.
//
// Keep one [Balancer] for each loop. Before a round, [Balancer.Ask] gives each
// device's share of the rows; after it, [Balancer.Tell] takes the times. The
// Balancer keeps a table of those times by problem size and split, and fits to
// it each device's fixed cost and speed and the cost of the rows along the axis.
// It moves toward the split with the shortest expected round, holds that split
// exactly while the timings only jitter, and follows them when they drift.
//
// The package reads no clock, starts no goroutine and draws no random number:
// the same calls give the same plans.
package balance
