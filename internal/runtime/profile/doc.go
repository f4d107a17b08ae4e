// Package profile says where a loop's time goes, and what limits it. No choice rests on it.
//
// Each runner has a [Recorder], which times whole runs and divides their time among the calls. It
// publishes what it has to its [Loop], with an outline of the calls: their kernels, boxes, lengths
// and scalars, but no array. Bytes, operations, limits and advice are worked out from those only
// when a report asks for a [Summary].
package profile
