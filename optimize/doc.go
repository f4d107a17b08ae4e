// Package optimize searches spaces of discrete settings for the lowest cost.
//
// Both of its searchers work by ask and tell: they propose a point, and the
// caller measures it. [Search] finds the best point in few evaluations.
// [Online] serves a running program, where every evaluation is an iteration of
// real work with a noisy time, and minimises the time of the whole run.
//
// The package uses no clock, goroutine or I/O. The same seed and the same costs
// give the same proposals. Memory grows with the evaluations, never with the
// size of the space. Neither searcher is safe for concurrent use.
package optimize
