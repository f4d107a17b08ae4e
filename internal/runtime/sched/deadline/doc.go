// Package deadline decides which worker runs which tasks of which job.
//
// A [Planner] is a state machine with no clock, goroutine or I/O. Its driver,
// the live scheduler or a replay, passes the time in seconds with each event
// and runs the leases that [Planner.Deal] hands out.
//
// A plan is made in three steps. Pricing finds which kinds of job each
// worker is comparatively best at. Admission picks the jobs that will keep
// their deadlines and puts all jobs in order. The forecast spreads the jobs, in
// that order, over the workers, which gives each its finish and says whether it
// needs more than the workers best suited to it. A job's first forecast becomes
// a promise, which later plans keep where deadlines allow.
package deadline
