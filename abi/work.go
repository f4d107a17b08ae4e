package abi

// Work says what the time for a point depends on. The runtime commits itself to
// several steps at once only as far as it can foresee how long they will take.
type Work uint8

// What the time for a point may depend on, from least to most predictable.
const (
	WorkByData      Work = iota // anything: a loop or a long branch follows what the arrays hold
	WorkByArguments             // the scalars, the lengths and the box
	WorkFixed                   // nothing
)
