package cudatest

import (
	"strconv"
	"strings"
)

// EventKind is something that the host asks of the driver or the compiler.
type EventKind string

// The kinds of event.
const (
	Launch    EventKind = "launch" // those within graphs too
	Replay    EventKind = "replay" // of a graph
	Wait      EventKind = "wait"   // for work that had not finished
	Allocate  EventKind = "allocate"
	Free      EventKind = "free"
	Upload    EventKind = "upload"
	Download  EventKind = "download"
	Compiling EventKind = "compiling"
	Compiled  EventKind = "compiled"
)

// Event is one line of the trace.
type Event struct {
	Kind  EventKind
	Bytes int // allocated, freed or copied

	// A launch has a grid, a kernel's name, and the path at which its source was compiled.
	Blocks, Threads int
	Entry, Source   string
}

// Trace returns the events of all devices since its last call, while [Tracing] was set.
func (s *StandIn) Trace() (events []Event) {
	for line := range strings.Lines(s.trace()) {
		fields := strings.SplitN(strings.TrimSuffix(line, "\n"), " ", 5)
		e := Event{Kind: EventKind(fields[0])}
		switch {
		case e.Kind == Launch:
			e.Blocks, _ = strconv.Atoi(fields[1])
			e.Threads, _ = strconv.Atoi(fields[2])
			e.Entry, e.Source = fields[3], fields[4]
		case len(fields) > 1:
			e.Bytes, _ = strconv.Atoi(fields[1])
		}
		events = append(events, e)
	}
	return events
}
