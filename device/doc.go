// Package device is the interface between Troika's runtime and its GPU
// drivers. A driver only allocates, copies, compiles, launches and waits;
// what to run, and where, is decided above it.
package device
