// Package energy measures joules, and spends the fewest that a bound on
// slowdown allows.
//
// [Open] attaches the machine's meters to a runtime, whose report then gives the
// joules of each loop and of each [Region]. From there two ways lead to savings:
//
//   - [Monitor.Minimize] has loops and tuners choose their devices, split,
//     threads and variants for energy. It changes no clock.
//   - [Monitor.Profile] measures regions at several frequencies, [NewPlan] picks
//     one for each, and [Monitor.Apply] sets a [Clock] as the regions come and go.
//
// No figure is invented: where a meter cannot be read, or a region is too short
// for it, the report gives the reason in place of the joules.
package energy
