// Package memory holds arrays. It knows which rows of each are current where, moves
// them between the host and the accelerators, and frees them.
//
// An [Array] is what a user holds, and a [Store] is its contents: a swap exchanges the
// stores of two arrays. A store has a whole copy on the host, and a replica of some
// rows on each accelerator that has worked on it.
//
// Contents may be touched only between [Lock] and [Unlock]. Nothing outside an array
// refers to it strongly, so one that is dropped goes at the next collection.
package memory
