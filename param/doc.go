// Package param turns a program's magic constants into parameters that a tuner
// may change while the program runs.
//
// [Int], [Float], [Bool], [Choice] and [Ordered] declare a parameter, and
// [Parameter.Get] reads it with one atomic load. A tuner changes values only
// between iterations, so every Get in one iteration gives the same answer.
//
// A setting pins a parameter: the tuner leaves it alone and searches the rest.
// Settings come in layers, later over earlier: [Preset], [File], [Env], [Code]
// and [Live].
//
// Constructors never panic. A parameter made from bad arguments returns its
// start from Get and the reason from Err, and any tuner given it reports that
// error.
package param
