// Package harness runs the benchmark suites and reports on them.
//
// A [Suite] is a list of named cases. A case is a function that adds rows to
// the report through its [B]:
//
//   - [B.Compare] times Troika against its peers in interleaved rounds and
//     checks that they all give one result.
//   - [B.Figure] records a plain number, such as a score or a latency.
//   - Returning [NotMeasured] records why the case cannot run here.
//
// A [Peer] is a C or C++ program, built on the spot. Each of its samples is a
// process of its own, so nothing of it is left spinning while Troika runs.
//
// Every case starts with an empty TROIKA_CACHE, so its first run is cold.
package harness
